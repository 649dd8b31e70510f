#include "reports/speed/speed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/speed/rank_tests.hpp"
#include "reports/speed/shift.hpp"

namespace assay::reports {
namespace {

using Kind = SpeedChange::Kind;
using Times = std::vector<double>;

/// The chance of any false alarm in one comparison, if only the repetitions' own noise is at work.
constexpr double kFalseAlarmRate = 0.05;

/// What scatters a benchmark's repetitions also moves whole runs, by up to this many interquartile
/// ranges.
constexpr double kScatters = 1.75;

double quantile(const Times& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

double median(const Times& values) { return median_and_quartiles(values).value; }

Times quotients(const Times& numerators, const Times& denominators) {
  Times result;
  for (std::size_t round = 0; round < std::min(numerators.size(), denominators.size()); ++round) {
    result.push_back(numerators[round] / denominators[round]);
  }
  return result;
}

std::string reason_to_refuse(const Timings& old_run, const Timings& new_run) {
  if (old_run.hardware.empty() || new_run.hardware.empty()) {
    return "a run does not name its processor or GPU";
  }
  if (old_run.hardware != new_run.hardware) {
    return fmt::format("the hardware differs: {}, and now {}", old_run.hardware, new_run.hardware);
  }
  for (const auto& [name, value] : old_run.settings) {
    const auto other = new_run.settings.find(name);
    if (other != new_run.settings.end() && other->second != value) {
      return fmt::format("the setting {} differs: {}, and now {}", name, value, other->second);
    }
  }
  return "";
}

/// One benchmark in both runs.
struct Pair {
  const Timing* before;
  const Timing* after;
  Shift shift;
};

/// `tests` is the number of benchmarks that are compared.
void classify(SpeedChange& change, const Pair& pair, double least_effect, std::size_t tests) {
  const Times& before = pair.before->seconds;
  const Times& after = pair.after->seconds;
  const double strictest_level = kFalseAlarmRate / static_cast<double>(tests);
  const double least_ratio = std::max(1 + least_effect, std::pow(pair.shift.scatter, kScatters));
  if (change.p <= kFalseAlarmRate && change.ratio > least_ratio) {
    change.kind = Kind::slower;
  } else if (change.p <= kFalseAlarmRate && 1 / change.ratio > least_ratio) {
    change.kind = Kind::faster;
  } else if (least_rank_sum_p(before.size(), after.size()) > strictest_level) {
    change.kind = Kind::too_few_repetitions;
  } else if (change.new_seconds > least_ratio * change.old_seconds) {
    change.put_down_to_machine = rank_sum_p(before, after) <= strictest_level;
  }
}

}  // namespace

Estimate median_and_quartiles(std::span<const double> values) {
  Times sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return {quantile(sorted, 0.5), quantile(sorted, 0.25), quantile(sorted, 0.75)};
}

Estimate paired_ratio(const Timing& numerator, const Timing& denominator) {
  Times ratios = quotients(numerator.seconds, denominator.seconds);
  std::ranges::sort(ratios);
  const std::size_t outside = values_outside_median_interval(ratios.size());
  return {quantile(ratios, 0.5), ratios[outside], ratios[ratios.size() - 1 - outside]};
}

SpeedComparison compare_speed(const Timings& old_run, const Timings& new_run, double least_effect) {
  SpeedComparison comparison{.refusal = reason_to_refuse(old_run, new_run)};
  if (!comparison.refusal.empty()) {
    return comparison;
  }
  std::vector<Pair> pairs;
  std::vector<double> p_values;
  for (const auto& [name, sides] : old_run.benchmarks) {
    const Timing* before = old_run.find(name, kSubjectSide);
    const Timing* after = new_run.find(name, kSubjectSide);
    if (before == nullptr || name.starts_with("suite/")) {
      continue;
    }
    if (after == nullptr) {
      ++comparison.untimed;
      continue;
    }
    const Shift shift = shift_between(*before, *after);
    comparison.changes.push_back({.benchmark = name,
                                  .old_seconds = median(before->seconds),
                                  .new_seconds = median(after->seconds),
                                  .ratio = shift.ratio});
    pairs.push_back({before, after, shift});
    p_values.push_back(shift.p);
  }
  const std::vector<double> corrected = holm_corrected(p_values);
  for (std::size_t index = 0; index < corrected.size(); ++index) {
    SpeedChange& change = comparison.changes[index];
    change.p = corrected[index];
    classify(change, pairs[index], least_effect, corrected.size());
  }
  return comparison;
}

}  // namespace assay::reports
