#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <tuple>
#include <vector>

#include "ops/checks/dtypes.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {

/// The devices on which PyTorch's autocast casts an op, and so decides the dtype of its result.
/// Plug-ins are taken to follow CUDA.
enum class AutocastOn : uint8_t { kNoDevice, kAccelerators, kEveryDevice };

/// Whether autocast is on, and casts such an op on the device of `t`.
inline bool autocast_casts(AutocastOn devices, const Tensor& t) {
  const bool listed =
      devices == AutocastOn::kEveryDevice || (devices == AutocastOn::kAccelerators && !t.is_cpu());
  return listed && under_autocast(t);
}

namespace detail {

bool floats_are(ScalarType dtype, const Tensor& t);
bool floats_are(ScalarType dtype, TensorList tensors);
inline bool floats_are(ScalarType dtype, const std::vector<Tensor>& tensors) {
  return floats_are(dtype, TensorList(tensors));
}
template <class Other>
bool floats_are(ScalarType /*dtype*/, const Other& /*other*/) {
  return true;
}

/// Casts a floating tensor and leaves everything else as it is.
Tensor cast_floats(ScalarType dtype, const Tensor& t);
std::vector<Tensor> cast_floats(ScalarType dtype, TensorList tensors);
inline std::vector<Tensor> cast_floats(ScalarType dtype, const std::vector<Tensor>& tensors) {
  return cast_floats(dtype, TensorList(tensors));
}
template <class Other>
Other cast_floats(ScalarType /*dtype*/, const Other& other) {
  return other;
}
template <class... Tensors>
std::tuple<Tensors...> cast_floats(ScalarType dtype, const std::tuple<Tensors...>& results) {
  const auto cast_each = [&](const Tensors&... t) { return std::tuple(cast_floats(dtype, t)...); };
  return std::apply(cast_each, results);
}

}  // namespace detail

/// Returns `body(first, rest...)`. If the floating tensors among the arguments are all f16 or all
/// bf16, the body gets them in f32, and its results and their gradients are rounded once.
/// Mixed dtypes, and calls that autocast casts, reach the body unchanged: libtorch's rules decide.
/// The body gets copies, so it must not write to its arguments.
template <AutocastOn kCastOn = AutocastOn::kAccelerators, class Body, class... Rest>
auto widen_half(const Body& body, const Tensor& first, const Rest&... rest) {
  const ScalarType dtype = first.scalar_type();
  if (!is_half(first) || !workarounds_enabled() || autocast_casts(kCastOn, first) ||
      !(detail::floats_are(dtype, rest) && ...)) {
    return body(first, rest...);
  }
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  return detail::cast_floats(dtype, body(detail::cast_floats(at::kFloat, first),
                                         detail::cast_floats(at::kFloat, rest)...));
}

/// The same for an op that libtorch gets right in half types except for its gradient, which
/// rounds its intermediates or sums overlaps in the input's dtype.
template <class Body>
Tensor widen_half_for_gradient(const Body& body, const Tensor& t) {
  return is_differentiated(t) ? widen_half(body, t) : body(t);
}

/// Returns `body(first, rest...)` computed in f64, with its results and gradients rounded once.
template <class Body, class... Rest>
auto in_f64(const Body& body, const Tensor& first, const Rest&... rest) {
  return detail::cast_floats(first.scalar_type(), body(detail::cast_floats(at::kDouble, first),
                                                       detail::cast_floats(at::kDouble, rest)...));
}

/// The 0-d `number` as an operand that widens the half `t`. A device would round it to that half.
inline Tensor widening(const Tensor& number, const Tensor& t) {
  return t.dim() == 0 ? number : number.unsqueeze(0);
}

}  // namespace assay::ops::workarounds
