#include "reports/speed/shift.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reports/speed/rank_tests.hpp"
#include "reports/speed/speed.hpp"

// Everything here is in logarithms, where a slowdown by some share is a constant.
namespace assay::reports {
namespace {

using Values = std::vector<double>;
using Slopes = std::array<double, kControlCounters.size()>;

/// No benchmark has been seen to follow a control more steeply.
constexpr double kSteepestSlope = 1.3;

Values logarithms(Values values) {
  std::ranges::transform(values, values.begin(), [](double value) { return std::log(value); });
  return values;
}

/// Both runs' values end to end, each about its own mean, so that no real change shows in them.
Values deviations(const Values& before, const Values& after) {
  Values all;
  for (const Values& run : {logarithms(before), logarithms(after)}) {
    const double mean = std::reduce(run.begin(), run.end()) / static_cast<double>(run.size());
    for (const double value : run) {
      all.push_back(value - mean);
    }
  }
  return all;
}

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// How the times follow the two controls within a run, by least squares.
Slopes slopes_of(const Timing& before, const Timing& after) {
  // Leaves a control that hardly moved with no slope, rather than with a wild one.
  constexpr double kRidge = 1e-3;
  const Values time = deviations(before.seconds, after.seconds);
  const Values core = deviations(before.controls[0], after.controls[0]);
  const Values memory = deviations(before.controls[1], after.controls[1]);
  const double of_core = dot(core, core) + kRidge;
  const double of_memory = dot(memory, memory) + kRidge;
  const double of_both = dot(core, memory);
  const auto slope = [&](const Values& control, const Values& other, double of_other) {
    const double fitted = ((dot(control, time) * of_other) - (dot(other, time) * of_both)) /
                          ((of_core * of_memory) - (of_both * of_both));
    return std::clamp(fitted, 0.0, kSteepestSlope);
  };
  return {slope(core, memory, of_memory), slope(memory, core, of_core)};
}

Values adjusted(const Timing& timing, const Slopes& slopes) {
  Values times = logarithms(timing.seconds);
  for (std::size_t control = 0; control < slopes.size(); ++control) {
    for (std::size_t round = 0; round < times.size(); ++round) {
      times[round] -= slopes[control] * std::log(timing.controls[control][round]);
    }
  }
  return times;
}

/// How far the middle half of `upper` lies above that of `lower`; 0 if they overlap.
double gap(const Values& lower, const Values& upper) {
  return std::max(std::log(median_and_quartiles(upper).low / median_and_quartiles(lower).high),
                  0.0);
}

/// How much of `slow`'s adjusted time may be the machine's after all. The slopes were fitted where
/// the controls ranged, so across a gap between the two runs' ranges they count for nothing: a
/// slower control is taken at the steepest slope, and a faster one at none.
double doubt(const Timing& fast, const Timing& slow, const Slopes& slopes) {
  // The core control hardly moves within a run, so its own slope says little.
  const Slopes unfitted = {kSteepestSlope - slopes[0],
                           std::max(kSteepestSlope - slopes[0] - slopes[1], 0.0)};
  double slower = 0;
  double faster = 0;
  for (std::size_t control = 0; control < slopes.size(); ++control) {
    slower =
        std::max(slower, unfitted[control] * gap(fast.controls[control], slow.controls[control]));
    faster += slopes[control] * gap(slow.controls[control], fast.controls[control]);
  }
  return slower + faster;
}

double interquartile_range(const Values& values) {
  const Estimate middle = median_and_quartiles(values);
  return middle.high - middle.low;
}

bool has_controls(const Timing& timing) {
  return std::ranges::all_of(timing.controls, [&](const Values& control) {
    return control.size() == timing.seconds.size();
  });
}

/// That `slow` is slower than `fast`. The ratio is below 1 if it is not.
Shift slowdown(const Timing& fast, const Timing& slow) {
  Values low = logarithms(fast.seconds);
  Values high = logarithms(slow.seconds);
  if (has_controls(fast) && has_controls(slow)) {
    const Slopes slopes = slopes_of(fast, slow);
    const double benefit = doubt(fast, slow, slopes);
    low = adjusted(fast, slopes);
    high = adjusted(slow, slopes);
    std::ranges::for_each(high, [benefit](double& time) { time -= benefit; });
  }
  return {std::exp(median_difference(low, high)), rank_sum_p(low, high),
          std::exp(std::max(interquartile_range(low), interquartile_range(high)))};
}

}  // namespace

Shift shift_between(const Timing& before, const Timing& after) {
  if (const Shift slower = slowdown(before, after); slower.ratio > 1) {
    return slower;
  }
  const Shift faster = slowdown(after, before);
  return faster.ratio > 1 ? Shift{1 / faster.ratio, faster.p, faster.scatter} : Shift{1, 1};
}

}  // namespace assay::reports
