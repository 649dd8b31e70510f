#include "ops/workarounds/families/elementwise/create.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {
namespace {

/// Ends within the largest value over this have a span, and steps, that do not overflow.
constexpr double kRangeHeadroom = 4;

/// Returns `make(scale, options)`, a floating range whose ends and step are divided by `scale`.
template <class Make>
Tensor floating_range(const Make& make, double start, double end,
                      const at::TensorOptions& options) {
  const ScalarType dtype = options.dtype().toScalarType();
  const double largest =
      dtype == at::kDouble ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  const bool huge = std::max(std::abs(start), std::abs(end)) > largest / kRangeHeadroom;
  if (!workarounds_enabled() || !(huge || at::isReducedFloatingType(dtype))) {
    return make(1.0, options);
  }
  const double scale = huge ? kRangeHeadroom : 1.0;
  return make(scale, options.dtype(at::kDouble)).mul_(scale).to(dtype);
}

/// start + (end - start) i / (steps - 1), truncated, in integer arithmetic.
Tensor integer_linspace(int64_t start, int64_t end, int64_t steps,
                        const at::TensorOptions& options) {
  const int64_t gaps = steps - 1;
  // The step is whole + part / gaps. Dividing each end keeps their difference from overflowing.
  const int64_t whole = (end / gaps) - (start / gaps);
  const int64_t part = (end % gaps) - (start % gaps);
  const Tensor i = at::arange(steps, options.dtype(at::kLong));
  const Tensor parts = i * part;
  const Tensor floor = i * whole + start + at::floor_divide(parts, gaps);
  const Tensor rounds_up = (floor < 0) & (at::remainder(parts, gaps) != 0);
  return (floor + rounds_up).to(options.dtype());
}

}  // namespace

Tensor linspace(const Scalar& start, const Scalar& end, int64_t steps,
                const at::TensorOptions& options) {
  if (start.isFloatingPoint()) {
    const auto make = [&](double scale, const at::TensorOptions& made) {
      return at::linspace(start.toDouble() / scale, end.toDouble() / scale, steps, made);
    };
    return floating_range(make, start.toDouble(), end.toDouble(), options);
  }
  if (steps > 2 && workarounds_enabled()) {
    return integer_linspace(start.toLong(), end.toLong(), steps, options);
  }
  // Two steps are just the ends, which the kernels pass through floats too.
  if (steps == 2 && workarounds_enabled()) {
    return at::stack({at::full({}, start, options), at::full({}, end, options)});
  }
  return at::linspace(start, end, steps, options);
}

Tensor arange(double start, double end, double step, const at::TensorOptions& options) {
  const auto make = [&](double scale, const at::TensorOptions& made) {
    return at::arange(start / scale, end / scale, step / scale, made);
  };
  return floating_range(make, start, end, options);
}

}  // namespace assay::ops::workarounds
