#include "property/aims/limits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace assay::property {
namespace {

using harness::DType;

std::vector<double> magnitudes(DType dtype) {
  constexpr double kPi = std::numbers::pi;
  const double largest = info(dtype).largest;
  const double smallest = info(dtype).smallest_normal;
  const double eps = ulp_at(dtype, 1);
  return {// Where exp overflows, alone, squared and in f32; where it turns subnormal, and zero.
          std::log(largest), std::log(largest) / 2, std::log(info(DType::f32).largest),
          -std::log(smallest), -std::log(ulp_at(dtype, 0)),
          // Where 1 + exp(-x) and tanh round to 1.
          -std::log(eps), -std::log(eps) / 2,
          // Where a square or a cube leaves the range, or is lost beside 1.
          largest, std::sqrt(largest), std::cbrt(largest), smallest, std::sqrt(smallest), eps,
          std::sqrt(eps),
          // Whole numbers, up to where all are whole and where the integer types end.
          1, 2, 3, 1000, 1 / eps, 2 / eps, 0x1p23, 0x1p24, 0x1p31, 0x1p63,
          // Ties, and the last of them.
          0.5, 1.5, 2.5, (1 / eps) - 0.5,
          // Where a reduced angle is all rounding.
          kPi / 2, kPi, 100 * kPi, 100'000.5 * kPi};
}

}  // namespace

std::vector<double> limits_of(DType dtype, const Domain& domain) {
  std::vector<double> centres = domain.kink_values;
  for (const double magnitude : magnitudes(dtype)) {
    centres.insert(centres.end(), {magnitude, -magnitude});
  }
  std::vector<double> limits;
  for (const double centre : centres) {
    const double held = round_to(dtype, centre);
    if (!std::isfinite(held)) {
      continue;
    }
    // Below a power of two the steps are half as wide.
    const double outwards = std::copysign(ulp_at(dtype, held), held);
    const double inwards = std::copysign(ulp_at(dtype, std::nextafter(held, 0.0)), held);
    for (const double value : {held - inwards, held, round_to(dtype, held + outwards)}) {
      if (domain.contains(value) && std::ranges::count(limits, value) == 0) {
        limits.push_back(value);
      }
    }
  }
  return limits;
}

double exp_limit(DType dtype, int which) {
  const double overflow = std::log(info(dtype).largest);
  return std::array{overflow - 1.25, overflow + 1.25, std::log(ulp_at(dtype, 0)) - 2}.at(which);
}

}  // namespace assay::property
