#include "ops/workarounds/families/elementwise/compare.hpp"

#include <cmath>
#include <functional>
#include <limits>

#include "ops/workarounds/loops/elementwise.hpp"
#include "ops/workarounds/mechanisms/dense.hpp"

namespace assay::ops::workarounds {
namespace {

constexpr double kInt64Limit = 0x1p63;
/// Round numbers from here on, like a mask of -1e9, stand for a size rather than a count.
constexpr double kLargestCounted = 1e9;

/// The sign of `integers - scalar`, found without rounding either.
Tensor sign_of_difference(const Tensor& integers, double scalar) {
  if (scalar >= kInt64Limit || scalar < -kInt64Limit) {
    return at::full_like(integers, scalar > 0 ? -1 : 1);
  }
  const Tensor wide = integers.to(at::kLong);
  const auto whole = static_cast<int64_t>(std::floor(scalar));
  const Tensor above = wide.gt(whole);
  const Tensor below = scalar == std::floor(scalar) ? wide.lt(whole) : wide.le(whole);
  return above.to(at::kInt) - below.to(at::kInt);
}

/// Whether converting a number to a floating dtype may change more than its fraction: give zero, an
/// infinity or another whole number.
bool is_unholdable(ScalarType dtype, double scalar) {
  const auto is_outside = [size =
                               std::abs(scalar)]<class Float>(std::numeric_limits<Float> limits) {
    const bool is_long_integer =
        size > std::ldexp(1.0, limits.digits) && size == std::floor(size) && size < kLargestCounted;
    return size > 0 && (size < static_cast<double>(limits.denorm_min()) ||
                        size > static_cast<double>(limits.max()) || is_long_integer);
  };
  switch (dtype) {
    case at::kHalf:
      return is_outside(std::numeric_limits<at::Half>());
    case at::kBFloat16:
      return is_outside(std::numeric_limits<at::BFloat16>());
    case at::kFloat:
      return is_outside(std::numeric_limits<float>());
    default:
      return false;
  }
}

/// In f64, where an integer stays inside the range of i64. The order is kept, but for new ties.
Tensor nearest_doubles(const Tensor& t) {
  const Tensor wide = t.to(at::kDouble);
  return t.is_floating_point() ? wide : wide.clamp_max(std::nextafter(kInt64Limit, 0));
}

/// |a - b| in f64, rounded once. The halves are subtracted apart, so that nothing wraps.
Tensor integer_distance(const Tensor& a, const Tensor& b) {
  constexpr int64_t kHalf = int64_t{1} << 32;
  const auto high = [](const Tensor& t) { return t.to(at::kLong).div(kHalf, "floor"); };
  const auto low = [](const Tensor& t) { return t.to(at::kLong).remainder(kHalf); };
  return (((high(a) - high(b)).to(at::kDouble) * kHalf) + (low(a) - low(b))).abs();
}

}  // namespace

Tensor compare_with_any_scalar(ScalarComparison compare, const Tensor& t, double scalar) {
  if (std::isnan(scalar) || !workarounds_enabled()) {
    return compare(t, scalar);
  }
  if (t.is_floating_point()) {
    const bool widens = std::isfinite(scalar) && is_unholdable(t.scalar_type(), scalar);
    return compare(widens ? t.detach().to(at::kDouble) : t, scalar);
  }
  return compare(sign_of_difference(t, scalar), 0);
}

Tensor compare_integers_exactly(TensorComparison compare, const Tensor& a, const Tensor& b) {
  const bool both_float = a.is_floating_point() && b.is_floating_point();
  if (a.scalar_type() == b.scalar_type() || both_float || !workarounds_enabled()) {
    return compare(a, b);
  }
  if (!a.is_floating_point() && !b.is_floating_point()) {
    return compare(a.to(at::kLong), b.to(at::kLong));
  }
  const Tensor left = nearest_doubles(a);
  const Tensor right = nearest_doubles(b);
  // Where the doubles tie, the float is a whole number that i64 holds.
  const Tensor tied = left.eq(right);
  const auto whole = [&](const Tensor& t) { return at::where(tied, t, 0).to(at::kLong); };
  return at::where(tied, compare(whole(a), whole(b)), compare(left, right));
}

Tensor combine_truths(TensorComparison combine, const Tensor& a, const Tensor& b) {
  if (a.scalar_type() == b.scalar_type() || !workarounds_enabled()) {
    return combine(a, b);
  }
  return combine(a.ne(0), b.ne(0));
}

Tensor wide_isclose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  if (!workarounds_enabled()) {
    return at::isclose(a, b, rtol, atol);
  }
  if (suit_loops(a, b)) {
    return from_loop(std::bind_front(loops::isclose, rtol, atol), a, b);
  }
  const Tensor right = b.detach().to(at::kDouble);
  if (!a.is_floating_point()) {
    return a.eq(b).logical_or(integer_distance(a, b).le((right.abs() * rtol) + atol));
  }
  const Tensor left = a.detach().to(at::kDouble);
  Tensor close = at::isclose(left, right, rtol, atol);
  if (a.scalar_type() != at::kDouble) {
    return close;
  }
  return at::where((left - right).isinf(), at::isclose(left / 2, right / 2, rtol, atol / 2), close);
}

}  // namespace assay::ops::workarounds
