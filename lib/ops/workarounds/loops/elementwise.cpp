#include "ops/workarounds/loops/elementwise.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/workarounds/loops/vectorised.hpp"

namespace assay::ops::loops {
namespace {

template <class Formula, class... Inputs>
void fill(Output out, Formula formula, const Inputs*... inputs) {
  vectorised([=] {
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = static_cast<float>(formula(inputs[i]...));
    }
  });
}

/// The highest power comes first.
template <size_t kCount>
float polynomial(const std::array<float, kCount>& coefficients, float x) {
  float sum = coefficients[0];
  for (size_t i = 1; i < kCount; ++i) {
    sum = (sum * x) + coefficients[i];
  }
  return sum;
}

float power_of_two(int32_t exponent) {
  return std::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23);
}

/// `std::exp` is not vectorised. This is 2^n exp(r), with Taylor's series for |r| <= ln 2 / 2.
float exponential(float x) {
  constexpr std::array kSeries{1.F / 5040, 1.F / 720, 1.F / 120, 1.F / 24,
                               1.F / 6,    1.F / 2,   1.F,       1.F};
  // The first part is short enough for its product with n to be exact.
  constexpr float kLn2Head = 0x1.62e4p-1F;  // NOLINT(modernize-use-std-numbers)
  constexpr auto kLn2Tail = static_cast<float>(std::numbers::ln2 - kLn2Head);
  // Adding this rounds to a whole number, which is left in the last bits.
  constexpr float kRounder = 0x1.8p23F;
  // Past these the result is 0 or infinite. NaN passes.
  const float bounded = std::min(std::max(x, -104.F), 89.F);
  const float shifted = (bounded * std::numbers::log2e_v<float>)+kRounder;
  const float n = shifted - kRounder;
  const float r = (bounded - (n * kLn2Head)) - (n * kLn2Tail);
  const auto exponent =
      static_cast<int32_t>(std::bit_cast<uint32_t>(shifted) - std::bit_cast<uint32_t>(kRounder));
  // 2^n itself may be out of range.
  const int32_t half = exponent >> 1;
  return polynomial(kSeries, r) * power_of_two(half) * power_of_two(exponent - half);
}

/// log(1 + x) for x from 0 to 1, by the series of 2 atanh(z) at z = x / (2 + x).
float log1p_of_fraction(float x) {
  constexpr std::array kSeries{1.F / 15, 1.F / 13, 1.F / 11, 1.F / 9,
                               1.F / 7,  1.F / 5,  1.F / 3,  1.F};
  const float twice_z = x / (1 + (x / 2));
  return twice_z * polynomial(kSeries, twice_z * twice_z / 4);
}

double over_squared_length(double numerator, double y, double x) {
  const double square = (y * y) + (x * x);
  return numerator / (square == 0 ? 1 : square);
}

double exact_remainder(Quotient kind, double a, double b) {
  constexpr double kLargestQuotient = 0x1p24;
  constexpr double kInexact = std::numeric_limits<double>::quiet_NaN();
  const double quotient = std::trunc(a / b);
  // Either part of b has an exact product with such a quotient.
  const double head = static_cast<float>(b);
  const double rest = (a - (quotient * head)) - (quotient * (b - head));
  const bool wraps = kind == Quotient::floored && rest * b < 0;
  double result = wraps ? rest + b : std::copysign(rest, a);
  // One selection each: the compiler does not vectorise their conjunction.
  result = std::abs(quotient) < kLargestQuotient ? result : kInexact;
  result = std::abs(b) >= std::numeric_limits<float>::min() ? result : kInexact;
  return rest * a >= 0 ? result : kInexact;
}

}  // namespace

void hardswish(Output out, const float* x) {
  const auto formula = [](float value) {
    const float ramp = (value + 3) * (1.F / 6);
    return value * std::min(std::max(ramp, 0.F), 1.F);
  };
  fill(out, formula, x);
}

void expm1_gradient(Output out, const float* g, const float* x) {
  fill(out, [](float upstream, float value) { return upstream * exponential(value); }, g, x);
}

void atan2_gradient_of_y(Output out, const float* g, const float* y, const float* x) {
  const auto formula = [](double upstream, double rise, double run) {
    return over_squared_length(upstream * run, rise, run);
  };
  fill(out, formula, g, y, x);
}

void atan2_gradient_of_x(Output out, const float* g, const float* y, const float* x) {
  const auto formula = [](double upstream, double rise, double run) {
    return over_squared_length(-upstream * rise, rise, run);
  };
  fill(out, formula, g, y, x);
}

void logit_loss(Output out, const float* logit, const float* target) {
  const auto formula = [](float x, float truth) {
    const float miss = (x > 0 ? 1.F : 0.F) - truth;
    // A right prediction costs nothing, even if it is infinite.
    return (miss == 0 ? 0.F : miss * x) + log1p_of_fraction(exponential(-std::abs(x)));
  };
  fill(out, formula, logit, target);
}

void logit_loss_gradient(Output out, const float* g, const float* logit, const float* target) {
  const auto formula = [](float upstream, float x, float truth) {
    const float odds = exponential(-std::abs(x));
    const float doubt = odds / (1 + odds);
    return upstream * (x > 0 ? (1 - truth) - doubt : doubt - truth);
  };
  fill(out, formula, g, logit, target);
}

void isclose(double rtol, double atol, Output out, const float* a, const float* b) {
  const auto formula = [=](double left, double right) {
    const double limit = atol + std::abs(rtol * right);
    // An infinity is close only to itself, whatever the limit.
    const double finite_limit = std::min(limit, std::numeric_limits<double>::max());
    return left == right || std::abs(left - right) <= finite_limit ? 1.0 : 0.0;
  };
  fill(out, formula, a, b);
}

void remainder(Quotient kind, Output out, const float* a, const float* b) {
  fill(out, [=](double x, double y) { return exact_remainder(kind, x, y); }, a, b);
}

void remainder_by(Quotient kind, double b, Output out, const float* a) {
  fill(out, [=](double x) { return exact_remainder(kind, x, b); }, a);
}

void remainder_gradient_of_b(Quotient kind, Output out, const float* g, const float* a,
                             const float* b) {
  const auto formula = [=](double upstream, double x, double y) {
    return -upstream * (kind == Quotient::floored ? std::floor(x / y) : std::trunc(x / y));
  };
  fill(out, formula, g, a, b);
}

}  // namespace assay::ops::loops
