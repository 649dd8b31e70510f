#include "harness/judge/error_statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "harness/case/output_names.hpp"

namespace assay::harness {
namespace {

// The spread is a first-order model, which holds where it is a small part of the value.
constexpr double kLeastValueInSpreads = 16;
// The standard deviation of one rounding, in units in the last place: 1 / sqrt(12).
constexpr double kRounding = 0.28867513459481287;
// In f32 and f64, polynomials, constants and long sums may all err one way.
constexpr double kWideBiasInSpreads = 2;
// With fewer distinct values, the bounds of the elements say as much.
constexpr double kFewestValues = 16;

/// One intermediate can move all elements alike, so `shared` does not shrink with their number.
struct Limit {
  double shared;
  double by_chance;

  [[nodiscard]] double at(double count) const { return shared + (by_chance / std::sqrt(count)); }
};

constexpr Limit kBias{1.5, 10};
constexpr Limit kPrecision{2.5, 12};
// Where the count is that of the independent errors, little is left for them to share.
constexpr Limit kIndependentHalfBias{0.35, 5};
constexpr Limit kIndependentWideBias{1.5, 5};
constexpr Limit kIndependentHalfPrecision{1.7, 5};
constexpr Limit kIndependentWidePrecision{2, 6};

struct Limits {
  double bias;
  double precision;
};

Limits limits_for(const Expected& expected, double distinct) {
  if (!expected.independence) {
    return {kBias.at(distinct), kPrecision.at(distinct)};
  }
  const auto [bias, precision] = is_half(expected.dtype)
                                     ? std::pair(kIndependentHalfBias, kIndependentHalfPrecision)
                                     : std::pair(kIndependentWideBias, kIndependentWidePrecision);
  return {bias.at(std::min(distinct, expected.independence->in_mean)),
          precision.at(std::min(distinct, expected.independence->in_rms))};
}

/// Of the significand alone, since a power of two changes no rounding.
std::size_t hash_of_digits(double value, int bits) {
  constexpr int kSignAndExponentBits = 12;
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t digits = std::bit_cast<std::uint64_t>(value) << kSignAndExponentBits;
  return ((digits ^ (digits >> 32)) * kGoldenRatio) >> (64 - bits);
}

}  // namespace

ErrorStatistics::ErrorStatistics(const Expected& expected)
    : expected_(&expected),
      eps_(ulp_at(expected.dtype, 1)),
      // Below this, an intermediate may have been flushed to zero.
      smallest_(info(expected.dtype).smallest_normal / (expected.dtype == DType::f16 ? 1 : eps_)),
      sums_{stem(expected.name)} {}

void ErrorStatistics::add(double got, double want, double absolute_spread) {
  const DType dtype = expected_->dtype;
  const double size = std::abs(want);
  const double spread = absolute_spread / size;
  if (!(size >= smallest_ && size <= info(dtype).largest && spread * kLeastValueInSpreads <= 1) ||
      !std::isfinite(got)) {
    return;
  }
  // All of these are shares of the wanted value, so that no square leaves the range.
  const double rounding = kRounding * (ulp_at(dtype, want) / size);
  const double unit = std::sqrt((spread * spread) + (rounding * rounding));
  const double error = (got - want) / want / unit;
  // Against the rounded value: next to a number such as 1, rounding itself goes all one way.
  const double outward = (got - round_to(dtype, want)) / want / unit;
  distinct_.set(hash_of_digits(want, kHashBits));
  sums_.count += 1;
  sums_.squared_errors += error * error;
  outward_ += outward;
  sizes_ += 1 / unit;
  // An exact result says nothing of how the kernel rounds.
  if (got != want) {
    // The less a sound kernel may err in an element, the more that element tells.
    const double weight = rounding / unit;
    sums_.signed_errors += weight * outward;
    sums_.slack += weight * (is_half(dtype) ? kHalfBiasInEps * eps_ / unit : kWideBiasInSpreads);
  }
}

void ErrorStatistics::conclude(Verdict& verdict) const {
  const double count = sums_.count;
  if (count == 0) {
    return;
  }
  const auto distinct = static_cast<double>(distinct_.count());
  const double bias = outward_ / count;
  const double rms = std::sqrt(sums_.squared_errors / count);
  const double unit = count / sizes_;
  const auto fail = [&](std::string_view what, double found, double limit, std::string_view text) {
    verdict.fail(
        Symptom{.cause = fmt::format("{} {}", sums_.output, what),
                .wrong = static_cast<std::int64_t>(count),
                .relative_error = found * unit,
                .ratio = found / limit},
        fmt::format("{}: {} elements are {} by {:.2g}% on average, where rounding explains {:.2g}%",
                    expected_->name, count, text, 100 * found * unit, 100 * limit * unit));
  };
  const Limits limits = limits_for(*expected_, distinct);
  if (distinct >= kFewestValues && std::abs(bias) > limits.bias) {
    fail("bias", std::abs(bias), limits.bias, bias > 0 ? "too large" : "too small");
  } else if (distinct >= kFewestValues && rms > limits.precision) {
    fail("precision", rms, limits.precision, "off");
  } else {
    const double share = distinct / count;
    verdict.errors.push_back({sums_.output, distinct, share * sums_.signed_errors,
                              share * sums_.squared_errors, share * sums_.slack});
  }
}

}  // namespace assay::harness
