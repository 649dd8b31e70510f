#include <algorithm>
#include <cmath>
#include <utility>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

/// The extremes of this domain are its ends, and tiny values.
Arguments inverse_sine(Draw& draw) {
  const Shape shape = draw.shape();
  const double limit = draw.in(Regime::extreme) && draw.percent(50) ? 0x1p-12 : 1;
  return {{"t", draw.tensor(shape, between(-limit, limit))}};
}

/// A negative base has a power only if the exponent is whole.
Arguments pow_scalar(Draw& draw) {
  const Shape shape = draw.shape();
  // Only a base next to 1 or -1 survives an exponent that is too large for the dtype.
  const bool near_one = draw.in(Regime::scalar) && draw.percent(60);
  const Domain bases = near_one ? whole(-1, 1) : reals().kinks({-1, 1});
  const Operand t = draw.tensor(shape, draw.flag() ? positive().kinks({1}) : bases);
  const Domain exponents = reals().usually({2, 3, 0.5, -0.5, -1, -2, 0, 1, 4, -3, 1.5});
  const double exponent = draw.scalar(exponents);
  const Reals values = t.reals();
  const bool has_negative = std::ranges::any_of(values, [](double value) { return value < 0; });
  const bool rounded = has_negative && draw.percent(draw.in(Regime::scalar) ? 30 : 85);
  return {{"t", t}, {"exponent", rounded ? std::ceil(exponent) + 0.0 : exponent}};
}

Arguments clamp(Draw& draw) {
  const Operand t = draw.tensor(draw.shape());
  double min = draw.scalar();
  double max = draw.scalar();
  if (min > max && !draw.percent(20)) {
    std::swap(min, max);
  }
  return {{"t", t}, {"min", min}, {"max", max}};
}

}  // namespace

Generators unary_generators() {
  return {{"inverse_sine", inverse_sine}, {"pow_scalar", pow_scalar}, {"clamp", clamp}};
}

}  // namespace assay::property
