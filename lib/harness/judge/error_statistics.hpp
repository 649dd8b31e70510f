#pragma once

#include <bitset>

#include "harness/judge/answer.hpp"
#include "harness/judge/verdict.hpp"

namespace assay::harness {

/// Judges the errors of one output together: those that are small but everywhere pass each
/// element's own bound. See docs/accuracy.md.
class ErrorStatistics {
 public:
  /// `expected` must have a spread, and outlive this.
  explicit ErrorStatistics(const Expected& expected);

  /// For an element that is within its bound.
  void add(double got, double want, double absolute_spread);

  /// Fails the verdict with the cause "<output> bias" or "<output> precision", or else gives it the
  /// sums to pool with those of other cases.
  void conclude(Verdict& verdict) const;

 private:
  static constexpr int kHashBits = 12;

  const Expected* expected_;
  double eps_;
  double smallest_;
  /// Equal values have equal errors, so they count as one.
  std::bitset<std::size_t{1} << kHashBits> distinct_;
  ErrorSums sums_;
  /// In units of a sound kernel's error: the errors away from zero, and the wanted sizes.
  double outward_ = 0;
  double sizes_ = 0;
};

/// The share of a value by which a sound kernel's results in a half type may be too large or too
/// small on average, in eps. A truncating cast loses 0.36.
inline constexpr double kHalfBiasInEps = 0.2;

}  // namespace assay::harness
