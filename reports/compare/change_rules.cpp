#include "reports/compare/change_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "harness/judge/symptom.hpp"

namespace assay::reports {
namespace {

using harness::Json;
using harness::Status;
using Kind = Change::Kind;

// An error has grown if it is this many times what it was, and this much more of its bound.
constexpr double kLeastGrowthFactor = 1.5;
constexpr double kLeastGrowthStep = 0.05;
// An error that was outside its bound is another if it is this many times what it was.
constexpr double kLeastFailureGrowth = 2;

bool follows_the_seed(const StoredResult& result) {
  return result.suite == "property" || result.suite == "collective" ||
         result.check.starts_with("fresh_");
}

std::int64_t tries(const StoredResult& result) {
  return result.cases + result.not_run + result.rejected;
}

bool is_same_check(const StoredResult& one, const StoredResult& other) {
  return one.op == other.op && one.check == other.check && one.suite == other.suite &&
         one.switches == other.switches;
}

bool lists(const StoredRun& run, const std::string& finding) {
  return std::ranges::count(run.findings, finding, &StoredFinding::id) > 0;
}

bool wanted_dtype(const StoredRun& run, const std::string& dtype) {
  const Json::json_pointer filter("/filters/dtypes");
  if (!run.environment.contains(filter)) {
    return true;
  }
  const Json& dtypes = run.environment.at(filter);
  return dtypes.empty() || std::ranges::count(dtypes, Json(dtype)) > 0;
}

bool error_grew(const StoredResult& before, const StoredResult& after) {
  return before.worst_ratio && after.worst_ratio &&
         *after.worst_ratio >= kLeastGrowthFactor * *before.worst_ratio &&
         *after.worst_ratio >= kLeastGrowthStep + *before.worst_ratio;
}

/// Which case shows a fault first decides whether it is "in a layout", and whether it is a bias.
std::string plain_cause(const std::string& cause) {
  return harness::graver_cause(cause.substr(0, cause.find(" in a layout")));
}

bool has_symptoms(const StoredResult& result) {
  return std::ranges::any_of(
      result.failures, [](const StoredFailure& failure) { return !failure.symptoms.empty(); });
}

std::vector<std::string> causes_of(const StoredFailure& failure, bool with_symptoms) {
  std::vector<std::string> causes = {plain_cause(failure.cause)};
  for (const harness::Symptom& symptom : failure.symptoms) {
    if (with_symptoms) {
      causes.push_back(plain_cause(symptom.cause));
    }
  }
  return causes;
}

/// The largest error and the most wrong elements that a result has of a cause.
harness::Symptom worst_of(const StoredResult& result, const std::string& cause) {
  std::vector<harness::Symptom> merged = {{plain_cause(cause)}};
  for (const StoredFailure& failure : result.failures) {
    for (harness::Symptom symptom : failure.symptoms) {
      symptom.cause = plain_cause(symptom.cause);
      harness::merge_symptom(merged, symptom);
    }
  }
  return merged.front();
}

std::int64_t wrong_cases(const StoredResult& result) {
  std::int64_t count = result.known_cases;
  for (const StoredFailure& failure : result.failures) {
    count += failure.count;
  }
  return count;
}

}  // namespace

ChangeRules::ChangeRules(const StoredRun& old_run, const StoredRun& new_run)
    : old_run_(&old_run),
      new_run_(&new_run),
      same_draw_(old_run.recorded("seed") == new_run.recorded("seed") &&
                 (old_run.recorded("thorough") == "true") ==
                     (new_run.recorded("thorough") == "true")) {}

bool ChangeRules::covers(const StoredResult& whole, const StoredResult& part) const {
  return !follows_the_seed(part) || (same_draw_ && tries(whole) >= tries(part));
}

bool ChangeRules::is_lost(const StoredResult& before, const StoredResult& after) const {
  if (!follows_the_seed(after) || same_draw_) {
    return true;
  }
  if (after.not_run == 0 && after.rejected > 0) {
    return false;
  }
  // Where a subject takes only some of an op's cases, another seed may draw none of those.
  const auto left_cases_out = [&](const StoredResult& result) {
    return result.not_run > 0 && result.op == before.op && result.switches == before.switches;
  };
  const auto still_compares = [&](const StoredResult& result) {
    return was_run(result.status) && is_same_check(result, after);
  };
  return std::ranges::none_of(old_run_->results, left_cases_out) ||
         std::ranges::none_of(new_run_->results, still_compares);
}

bool ChangeRules::needs_added_finding(const StoredResult& after) const {
  return std::ranges::any_of(after.known, [&](const std::string& finding) {
    return lists(*new_run_, finding) && !lists(*old_run_, finding);
  });
}

std::optional<Kind> ChangeRules::classify_held(const StoredResult& before,
                                               const StoredResult& after) const {
  if (is_failure(before.status)) {
    if (!covers(after, before)) {
      return Kind::not_met_again;
    }
    return after.status == Status::known ? Kind::excused : Kind::fixed_failure;
  }
  if (before.status == Status::pass && after.status == Status::known &&
      (covers(before, after) || needs_added_finding(after))) {
    return Kind::newly_known;
  }
  if (before.status == Status::known && covers(before, after) &&
      after.known_cases > before.known_cases) {
    return Kind::newly_known;
  }
  if (covers(before, after) && after.cases < before.cases && after.not_run > before.not_run) {
    return Kind::no_longer_run;
  }
  if (before.status == Status::known && after.status == Status::pass && covers(after, before)) {
    return Kind::fixed_finding;
  }
  if (covers(before, after) && after.cases == before.cases && error_grew(before, after)) {
    return Kind::error_grew;
  }
  return std::nullopt;
}

std::optional<Kind> ChangeRules::classify(const StoredResult& before,
                                          const StoredResult& after) const {
  if (is_failure(after.status)) {
    const bool is_worse = before.status == Status::fail && after.status != Status::fail;
    const bool is_new = !is_failure(before.status) || (is_worse && covers(before, after));
    return is_new ? std::optional(Kind::new_failure) : std::nullopt;
  }
  if (!was_run(after.status)) {
    return was_run(before.status) && is_lost(before, after) ? std::optional(Kind::no_longer_run)
                                                            : std::nullopt;
  }
  if (!was_run(before.status)) {
    return same_draw_ || !follows_the_seed(after) ? std::optional(Kind::newly_run) : std::nullopt;
  }
  return classify_held(before, after);
}

std::set<std::string> ChangeRules::old_causes(const StoredResult& before,
                                              const StoredResult& after) const {
  std::set<std::string> causes;
  // On other cases, it may be chance in which of an op's results a cause shows.
  const auto results = covers(before, after) ? std::span(&before, 1) : std::span(old_run_->results);
  for (const StoredResult& result : results) {
    if (result.op == before.op && result.switches == before.switches) {
      for (const StoredFailure& failure : result.failures) {
        const std::vector<std::string> own = causes_of(failure, /*with_symptoms=*/true);
        causes.insert(own.begin(), own.end());
      }
    }
  }
  return causes;
}

std::optional<Change> ChangeRules::find_worse(const StoredResult& before,
                                              const StoredResult& after) const {
  if (before.failures.empty()) {
    return std::nullopt;
  }
  const auto change = [&](std::string what, const StoredFailure& failure) {
    return Change{Kind::new_failure, &before, &after, std::move(what), &failure};
  };
  const std::set<std::string> known_before = old_causes(before, after);
  for (const StoredFailure& failure : after.failures) {
    for (const std::string& cause : causes_of(failure, has_symptoms(before))) {
      if (!known_before.contains(cause)) {
        return change("another cause, " + cause, failure);
      }
    }
  }
  // A run that stored no symptoms had other cases.
  if (!covers(before, after) || !has_symptoms(before) || after.failures.empty()) {
    return std::nullopt;
  }
  for (const StoredFailure& failure : after.failures) {
    for (const harness::Symptom& symptom : failure.symptoms) {
      const harness::Symptom old = worst_of(before, symptom.cause);
      if (symptom.relative_error > kLeastFailureGrowth * old.relative_error) {
        return change(fmt::format("a larger error, {:.2g} -> {:.2g}", old.relative_error,
                                  symptom.relative_error),
                      failure);
      }
      // A bias counts all the elements of its output.
      if (symptom.cause == old.cause && symptom.wrong > kLeastFailureGrowth * old.wrong) {
        return change(fmt::format("more wrong elements, {} -> {}", old.wrong, symptom.wrong),
                      failure);
      }
    }
  }
  if (after.cases <= before.cases && wrong_cases(after) > wrong_cases(before)) {
    return change(
        fmt::format("more wrong cases, {} -> {}", wrong_cases(before), wrong_cases(after)),
        after.failures.back());
  }
  return std::nullopt;
}

bool ChangeRules::was_not_drawn(const StoredResult& after) const {
  const auto completes_it = [&](const StoredResult& result) {
    return !result.unfinished && is_same_check(result, after);
  };
  return follows_the_seed(after) && !same_draw_ && wanted_dtype(*old_run_, after.dtype) &&
         std::ranges::any_of(old_run_->results, completes_it);
}

}  // namespace assay::reports
