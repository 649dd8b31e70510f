#pragma once

/// Elementwise arithmetic. A scalar is a double, so it turns an integer tensor into f32.

#include <assay/functions.hpp>
#include <assay/host.hpp>

namespace assay::inline ASSAY_API_MODE {

inline Tensor operator-(const Tensor& t) { return neg(t); }

inline Tensor operator+(const Tensor& a, const Tensor& b) { return add(a, b); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return sub(a, b); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return mul(a, b); }
inline Tensor operator/(const Tensor& a, const Tensor& b) { return div(a, b); }

inline Tensor operator+(const Tensor& t, double scalar) { return add(t, scalar); }
inline Tensor operator-(const Tensor& t, double scalar) { return add(t, -scalar); }
inline Tensor operator*(const Tensor& t, double scalar) { return mul(t, scalar); }
inline Tensor operator/(const Tensor& t, double scalar) { return div(t, scalar); }

inline Tensor operator+(double scalar, const Tensor& t) { return add(t, scalar); }
inline Tensor operator*(double scalar, const Tensor& t) { return mul(t, scalar); }

inline Tensor operator-(double scalar, const Tensor& t) {
  // Not neg, which wraps around at the lowest integer.
  return add(mul(t, -1.0), scalar);
}

inline Tensor operator/(double scalar, const Tensor& t) {
  // A true division: `scalar * reciprocal(t)` rounds twice and overflows on a tiny t.
  const DType dtype = t.dtype();
  const DType wide = dtype == DType::f64 ? DType::f64 : DType::f32;
  const Tensor quotient = div(full({}, scalar, wide, t.device()), t.to(wide));
  return is_floating(dtype) ? quotient.to(dtype) : quotient;
}

// Compound assignment works in place, so every copy of `t` sees it.
inline Tensor operator+=(const Tensor& t, const Tensor& other) { return t.add_(other); }
inline Tensor operator-=(const Tensor& t, const Tensor& other) { return t.sub_(other); }
inline Tensor operator*=(const Tensor& t, const Tensor& other) { return t.mul_(other); }
inline Tensor operator/=(const Tensor& t, const Tensor& other) { return t.div_(other); }

inline Tensor operator+=(const Tensor& t, double scalar) { return t.add_(scalar); }
inline Tensor operator-=(const Tensor& t, double scalar) { return t.add_(-scalar); }
inline Tensor operator*=(const Tensor& t, double scalar) { return t.mul_(scalar); }
inline Tensor operator/=(const Tensor& t, double scalar) { return t.div_(scalar); }

}  // namespace assay::inline ASSAY_API_MODE
