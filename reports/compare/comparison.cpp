#include "reports/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "reports/compare/change_rules.hpp"

namespace assay::reports {
namespace {

using harness::Status;
using Kind = Change::Kind;

/// What makes a result of one run the same as a result of another.
using Identity = std::array<std::string_view, 7>;

struct IdentityHash {
  std::size_t operator()(const Identity& identity) const {
    std::size_t hash = 0;
    for (const std::string_view part : identity) {
      hash = (31 * hash) + std::hash<std::string_view>()(part);
    }
    return hash;
  }
};

/// The results of one identity. A run normally has one; of several, the worst stands for them.
struct Pair {
  const StoredResult* before = nullptr;
  const StoredResult* after = nullptr;
  bool unfinished = false;
};

bool names_checks(const StoredRun& run) {
  return std::ranges::any_of(run.results,
                             [](const StoredResult& result) { return !result.check.empty(); });
}

/// In the new run's order, and then what only the old run has.
std::vector<Pair> pair_results(const StoredRun& old_run, const StoredRun& new_run) {
  const bool by_check = names_checks(old_run) && names_checks(new_run);
  std::vector<Pair> pairs;
  std::unordered_map<Identity, std::size_t, IdentityHash> positions(new_run.results.size());
  const auto add = [&](const StoredRun& run, const StoredResult* Pair::* side) {
    for (const StoredResult& result : run.results) {
      const Identity identity = {result.suite,
                                 result.op,
                                 by_check ? result.check : std::string_view(),
                                 result.dtype,
                                 device_type_of(result.device),
                                 result.direction,
                                 result.switches};
      const auto [position, is_new] = positions.try_emplace(identity, pairs.size());
      Pair& pair = is_new ? pairs.emplace_back() : pairs[position->second];
      if (pair.*side == nullptr || (pair.*side)->status < result.status) {
        pair.*side = &result;
      }
      pair.unfinished = pair.unfinished || result.unfinished;
    }
  };
  add(new_run, &Pair::after);
  add(old_run, &Pair::before);
  return pairs;
}

void compare_results(const StoredRun& old_run, const StoredRun& new_run, Comparison& comparison) {
  const ChangeRules rules(old_run, new_run);
  for (const auto& [before, after, unfinished] : pair_results(old_run, new_run)) {
    const bool fails = after != nullptr && is_failure(after->status);
    std::optional<Kind> kind;
    if (before != nullptr && after != nullptr && !unfinished) {
      ++comparison.compared;
      kind = rules.classify(*before, *after);
      if (const auto worse = fails && !kind ? rules.find_worse(*before, *after) : std::nullopt) {
        comparison.changes.push_back(*worse);
      }
    } else if (fails && !unfinished && rules.was_not_drawn(*after)) {
      ++comparison.compared;
      kind = Kind::new_failure;
    } else {
      ++comparison.left_out;
      kind = fails ? std::optional(Kind::uncompared_failure) : std::nullopt;
    }
    if (kind) {
      comparison.changes.push_back({*kind, before, after});
    }
  }
  for (Change& change : comparison.changes) {
    if (change.kind == Kind::new_failure && !fails_at(*change.after, new_run.fail_on)) {
      change.kind = Kind::mild_failure;
    }
  }
  std::ranges::stable_sort(comparison.changes, {}, &Change::kind);
}

/// As opposed to one that it timed, left out or did not get to.
bool failed_to_time(const StoredRun& run, const std::string& benchmark) {
  if (run.timings && run.timings->benchmarks.contains(benchmark)) {
    return run.complete && !run.timings->benchmarks.at(benchmark).contains(kSubjectSide);
  }
  return std::ranges::any_of(run.results, [&](const StoredResult& result) {
    const bool had_problem =
        is_failure(result.status) || !was_run(result.status) || result.not_run > 0;
    return result.check == benchmark && !result.unfinished && had_problem;
  });
}

void compare_timings(const Timings& old_timings, const StoredRun& new_run, double least_effect,
                     Comparison& comparison) {
  if (new_run.timings) {
    comparison.speed = compare_speed(old_timings, *new_run.timings, least_effect);
  } else {
    comparison.speed.refusal = "the new run has none";
  }
  for (const auto& [name, sides] : old_timings.benchmarks) {
    const auto tells_of_it = [&benchmark = name](const Change& change) {
      return is_regression(change.kind) && change.after->check == benchmark;
    };
    if (sides.contains(kSubjectSide) && failed_to_time(new_run, name) &&
        std::ranges::none_of(comparison.changes, tells_of_it)) {
      comparison.lost_benchmarks.push_back(name);
    }
  }
}

}  // namespace

std::string_view title_of(Kind kind) {
  // In the order of Change::Kind.
  constexpr std::array<std::string_view, 11> kTitles = {"new failures",
                                                        "no longer checked",
                                                        "newly known",
                                                        "new failures below --fail-on",
                                                        "failures that could not be compared",
                                                        "errors that grew inside their bound",
                                                        "failures that a known finding now covers",
                                                        "failures not met again, on other cases",
                                                        "fixed failures",
                                                        "fixed findings",
                                                        "newly checked"};
  return kTitles.at(static_cast<std::size_t>(kind));
}

std::string describe(const Change& change) {
  const StoredResult& after = *change.after;
  if (change.failure != nullptr) {
    return fmt::format("{}: {}", change.worse, change.failure->message);
  }
  if (change.kind == Kind::newly_known && change.before->status == Status::known) {
    return fmt::format("{} -> {} cases {}", change.before->known_cases, after.known_cases,
                       explanation_of(after));
  }
  if (change.kind == Kind::error_grew) {
    return fmt::format("error/bound {:.2f} -> {:.2f}", *change.before->worst_ratio,
                       *after.worst_ratio);
  }
  if (change.kind == Kind::no_longer_run && was_run(after.status)) {
    return fmt::format("{} -> {} comparisons: {}", change.before->cases, after.cases, after.reason);
  }
  const std::string explanation =
      explanation_of(change.kind == Kind::fixed_finding ? *change.before : after);
  return fmt::format("{} -> {}{}{}",
                     change.before == nullptr ? "absent" : name_of(change.before->status),
                     name_of(after.status), explanation.empty() ? "" : ": ", explanation);
}

std::size_t Comparison::regressions() const {
  return std::ranges::count_if(changes, is_regression, &Change::kind) +
         std::ranges::count(speed.changes, SpeedChange::Kind::slower, &SpeedChange::kind) +
         lost_benchmarks.size();
}

Comparison compare_runs(const StoredRun& old_run, const StoredRun& new_run, double least_effect) {
  Comparison comparison{.environment = differences_between(old_run, new_run)};
  if (!old_run.device.empty() && !new_run.device.empty() &&
      device_type_of(old_run.device) != device_type_of(new_run.device)) {
    comparison.refusal =
        fmt::format("the runs are of different devices, {} and {}", old_run.device, new_run.device);
    return comparison;
  }
  compare_results(old_run, new_run, comparison);
  if (old_run.timings) {
    compare_timings(*old_run.timings, new_run, least_effect, comparison);
  }
  if (comparison.compared == 0 && comparison.speed.changes.empty() &&
      comparison.lost_benchmarks.empty()) {
    const std::string& times = comparison.speed.refusal;
    return {.refusal = fmt::format("the runs have nothing in common: no check was completed by "
                                   "both{}{}",
                                   times.empty() ? "" : ", and as for times, ", times),
            .environment = comparison.environment};
  }
  return comparison;
}

}  // namespace assay::reports
