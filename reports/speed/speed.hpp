#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reports/speed/timings.hpp"

namespace assay::reports {

/// A median, and a range around it.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// The median between the quartiles. Takes at least one value.
Estimate median_and_quartiles(std::span<const double> values);

/// The median of the rounds' ratios, in its 95% confidence interval.
Estimate paired_ratio(const Timing& numerator, const Timing& denominator);

/// A smaller slowdown is no regression, however sure it is.
inline constexpr double kDefaultLeastEffect = 0.12;

struct SpeedChange {
  enum class Kind : std::uint8_t { same, slower, faster, too_few_repetitions };

  std::string benchmark;
  Kind kind = Kind::same;
  /// Medians.
  double old_seconds = 0;
  double new_seconds = 0;
  /// New over old, after allowing for the machine's own change of speed.
  double ratio = 1;
  /// Corrected for the number of benchmarks.
  double p = 1;
  /// It would be `slower`, had the machine not been slower too.
  bool put_down_to_machine = false;
};

struct SpeedComparison {
  /// Why the times cannot be compared at all. Empty if they can.
  std::string refusal;
  /// One for each benchmark whose subject both runs timed, by name. The suite's own speed is not
  /// the subject's, so "suite/..." has none.
  std::vector<SpeedChange> changes;
  /// How many of the old run's benchmarks the new one has no times for.
  std::size_t untimed = 0;
};

SpeedComparison compare_speed(const Timings& old_run, const Timings& new_run,
                              double least_effect = kDefaultLeastEffect);

}  // namespace assay::reports
