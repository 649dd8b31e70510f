#include "reports/dashboard/run_data.hpp"

#include <algorithm>

#include "reports/compare/comparison.hpp"
#include "reports/dashboard/results_data.hpp"
#include "reports/formats/job_page.hpp"

namespace assay::reports::dashboard {
namespace {

using namespace harness;

constexpr std::size_t kMostListedChanges = 200;

std::string_view tone_of(Change::Kind kind) {
  if (is_regression(kind)) {
    return "bad";
  }
  return kind >= Change::Kind::fixed_failure ? "good" : "neutral";
}

Json change_groups(const std::vector<Change>& changes) {
  std::map<Change::Kind, std::vector<const Change*>> by_kind;
  for (const Change& change : changes) {
    by_kind[change.kind].push_back(&change);
  }
  Json groups = Json::array();
  for (const auto& [kind, members] : by_kind) {
    Json listed = Json::array();
    for (const Change* change :
         std::span(members).first(std::min(members.size(), kMostListedChanges))) {
      const StoredResult& result = *change->after;
      listed.push_back({{"label", label_of(result)},
                        {"description", describe(*change)},
                        {"op", result.op},
                        {"dtype", result.dtype},
                        {"pass", result.switches},
                        {"suite", result.suite},
                        {"status", name_of(result.status)}});
    }
    groups.push_back({{"title", title_of(kind)},
                      {"tone", tone_of(kind)},
                      {"total", members.size()},
                      {"changes", std::move(listed)}});
  }
  return groups;
}

/// Why the changes since the other run are no part of this run's verdict. Empty if they are.
std::string caveat_of(const StoredRun& other, const StoredRun& run) {
  if (switches_of(other) != switches_of(run)) {
    return "that run had other switches";
  }
  return other.started > run.started ? "that run is the later one" : "";
}

/// What has changed since another run.
struct Since {
  const StoredRun* other;
  Comparison comparison;
  std::string caveat;
};

Json since_data(const Since& since) {
  const Comparison& comparison = since.comparison;
  Json environment = Json::array();
  for (const auto& [name, before, after] : comparison.environment) {
    environment.push_back({{"name", name}, {"before", before}, {"after", after}});
  }
  return {{"folder", since.other->folder.string()},
          {"started", since.other->started},
          {"caveat", since.caveat},
          {"refusal", comparison.refusal},
          {"compared", comparison.compared},
          {"leftOut", comparison.left_out},
          {"regressions", comparison.regressions()},
          {"groups", change_groups(comparison.changes)},
          {"speedRefusal", comparison.speed.refusal},
          {"speed", speed_changes_data(comparison.speed)},
          {"lostBenchmarks", comparison.lost_benchmarks},
          {"environment", std::move(environment)}};
}

std::set<const StoredResult*> newly_failing(const std::vector<const Comparison*>& comparisons) {
  std::set<const StoredResult*> results;
  for (const Comparison* comparison : comparisons) {
    for (const Change& change : comparison->changes) {
      if (change.kind == Change::Kind::new_failure || change.kind == Change::Kind::mild_failure) {
        results.insert(change.after);
      }
    }
  }
  return results;
}

std::string_view verdict_from(const Conclusion& conclusion,
                              const std::vector<const Comparison*>& comparisons) {
  if (conclusion.kind == Conclusion::Kind::failed) {
    return "failed";
  }
  if (std::ranges::any_of(comparisons, &Comparison::regressions)) {
    return "regressed";
  }
  return conclusion.kind == Conclusion::Kind::held ? "passed" : "incomplete";
}

}  // namespace

RunData run_data(const RunInContext& context) {
  const StoredRun& run = *context.run;
  std::error_code ignored;
  const bool is_baseline =
      context.baseline && equivalent(context.baseline->folder, run.folder, ignored);
  const auto since = [&](const StoredRun& other) {
    return Since{&other, compare_runs(other, run), context.is_alone ? "" : caveat_of(other, run)};
  };
  const auto baseline =
      context.baseline && !is_baseline ? std::optional(since(*context.baseline)) : std::nullopt;
  const auto previous = context.previous ? std::optional(since(*context.previous)) : std::nullopt;

  std::vector<const Comparison*> counted;
  std::vector<SpeedChange> changes_of_speed;
  if (baseline && baseline->caveat.empty()) {
    counted.push_back(&baseline->comparison);
  }
  if (previous && previous->caveat.empty()) {
    counted.push_back(&previous->comparison);
    changes_of_speed = previous->comparison.speed.changes;
  }

  const Conclusion conclusion = conclusion_of(run);
  Json details = results_data(run, newly_failing(counted));
  details["shortfall"] = conclusion.kind == Conclusion::Kind::could_not_run ? conclusion.text : "";
  details["isBaseline"] = is_baseline;
  details["baseline"] = baseline ? since_data(*baseline) : Json();
  details["previous"] = previous ? since_data(*previous) : Json();
  details["benchmarks"] = benchmarks_data(run);
  return {.entry = {{"track", track_of(run)},
                    {"subject", subject_of(run)},
                    {"switches", switches_of(run)},
                    {"command", run.command},
                    {"deviceType", device_type_of(run.device)},
                    {"started", run.started},
                    {"verdict", verdict_from(conclusion, counted)}},
          .details = std::move(details),
          .trend_point = trend_point_of(run, changes_of_speed)};
}

}  // namespace assay::reports::dashboard
