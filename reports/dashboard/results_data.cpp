#include "reports/dashboard/results_data.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

#include "harness/support/error.hpp"
#include "reports/dashboard/cell.hpp"
#include "reports/dashboard/rounded.hpp"
#include "reports/dashboard/track.hpp"
#include "reports/formats/ranking.hpp"

namespace assay::reports::dashboard {
namespace {

using namespace harness;

constexpr std::uintmax_t kLargestCarriedCase = 64 << 10;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Value>
std::optional<Value> entry_of(const std::map<std::string, Value>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

bool is_planted(const StoredResult& result) { return result.suite == "mutate"; }

/// A nightly run has such a result for each stage that did not finish.
bool is_stage(const StoredResult& result) { return result.suite == "nightly"; }

Json ops_of(const StoredRun& run) {
  using Name = std::string_view;
  std::map<std::pair<Name, Name>, std::map<std::tuple<Name, Name, Name>, Cell>> cells;
  // The others are models and topics of the runtime.
  std::set<std::pair<Name, Name>> of_catalogue;
  for (const StoredResult& result : run.results) {
    if (result.suite == "golden" || result.suite == "property") {
      of_catalogue.emplace(result.family, result.op);
    }
    if (!is_planted(result) && !is_stage(result) && result.suite != "bench") {
      cells[{result.family, result.op}][{result.switches, result.dtype, result.direction}].add(
          result);
    }
  }
  Json ops = Json::array();
  for (const auto& [name, own] : cells) {
    Json rows = Json::array();
    for (const auto& [key, cell] : own) {
      const auto& [pass, dtype, direction] = key;
      rows.push_back(cell.row(pass, dtype, direction));
    }
    ops.push_back({{"family", name.first},
                   {"op", name.second},
                   {"isOp", of_catalogue.contains(name)},
                   {"rows", std::move(rows)}});
  }
  return ops;
}

/// The case file's text, so that a published site can replay without the run's folder. Only a file
/// in failures/ is published, whatever the results name.
std::string case_text(const StoredRun& run, const StoredFailure& failure) {
  const Path file = run.folder / failure.case_file;
  std::error_code ignored;
  if (Path(failure.case_file).parent_path() != "failures" ||
      !is_regular_file(symlink_status(file, ignored)) ||
      file_size(file, ignored) > kLargestCarriedCase) {
    return "";
  }
  try {
    return read_file(file);
  } catch (const Error&) {
    return "";
  }
}

Json failure_data(const StoredRun& run, const StoredResult& result, const StoredFailure& failure) {
  return {{"op", result.op},
          {"family", result.family},
          {"dtype", result.dtype},
          {"direction", result.direction},
          {"pass", result.switches},
          {"suite", result.suite},
          {"check", result.check},
          {"status", name_of(failure.status)},
          {"severity", name_of(failure.severity)},
          {"inherited", failure.inherited},
          {"cause", failure.cause},
          {"message", failure.message},
          {"count", failure.count},
          {"arguments", failure.arguments},
          {"inputs", failure.inputs},
          {"regimes", failure.regimes},
          {"facts", failure.facts},
          {"picture", failure.picture},
          {"replay", run.replay_command(failure)},
          {"snippet", failure.snippet},
          {"caseFile", failure.case_file},
          {"caseText", case_text(run, failure)}};
}

/// In the order of their causes. Those of one cause have one `group`.
Json failures_of(const StoredRun& run, const std::set<const StoredResult*>& newly_failing) {
  Json failures = Json::array();
  for (const Cause& cause : rank_causes(run)) {
    for (const auto& [result, failure] : cause.members) {
      if (!is_planted(*result) && !is_stage(*result)) {
        failures.push_back(failure_data(run, *result, failure));
        failures.back().update({{"isNew", newly_failing.contains(result)}, {"group", cause.id}});
      }
    }
  }
  return failures;
}

/// Those of the plain pass, with their findings' ids.
Json known_examples_of(const StoredRun& run) {
  Json examples = Json::array();
  for (const StoredResult& result : run.results) {
    for (const auto& [id, example] : result.known_examples) {
      if (result.switches.empty()) {
        examples.push_back(failure_data(run, result, example));
        examples.back()["finding"] = id;
      }
    }
  }
  return examples;
}

Json totals_of(const StoredRun& run) {
  std::int64_t comparisons = 0;
  std::int64_t failed = 0;
  std::int64_t known = 0;
  std::int64_t not_run = 0;
  for (const StoredResult& result : run.results) {
    if (is_stage(result)) {
      continue;
    }
    comparisons += result.cases;
    known += result.known_cases;
    not_run += not_run_in(result);
    for (const StoredFailure& failure : failures_in(result)) {
      failed += failure.count;
    }
  }
  return {{"comparisons", comparisons}, {"failed", failed}, {"known", known}, {"notRun", not_run}};
}

Json unfinished_stages_of(const StoredRun& run) {
  Json stages = Json::array();
  for (const StoredResult& result : run.results) {
    if (is_stage(result)) {
      stages.push_back({{"name", result.op}, {"reason", result.reason}});
    }
  }
  return stages;
}

Json ulps_of(const StoredRun& run) {
  Json ulps = Json::array();
  for (const StoredResult& result : run.results) {
    if (result.measured.contains("ulp") && result.switches.empty()) {
      ulps.push_back({{"op", result.op},
                      {"dtype", result.dtype},
                      {"status", name_of(result.status)},
                      {"ulp", rounded(result.measured.at("ulp"))},
                      {"absolute", or_null(entry_of(result.measured, "absolute"))}});
    }
  }
  return ulps;
}

/// For a watched model, `place` is the path of a module. For a kernel it names the test.
Json bits_of(const StoredRun& run) {
  Json rows = Json::array();
  for (const StoredResult& result : run.results) {
    if (result.suite == "watch" || result.suite == "kernel") {
      rows.push_back({{"suite", result.suite},
                      {"place", result.check},
                      {"op", result.op},
                      {"dtype", result.dtype},
                      {"direction", result.direction},
                      {"pass", result.switches},
                      {"status", name_of(result.status)},
                      {"reason", result.reason},
                      {"cases", result.cases},
                      {"bits", or_null(entry_of(result.measured, "bits"))},
                      {"expected", or_null(entry_of(result.measured, "expected_bits"))}});
    }
  }
  return rows;
}

Json classes_of(const StoredRun& run) {
  Json classes = Json::array();
  const Json::json_pointer place("/reference/ops");
  if (run.environment.contains(place) && run.environment[place].is_object()) {
    for (const auto& [op, declared] : run.environment[place].items()) {
      classes.push_back({{"op", op},
                         {"accuracy", setting_of(run, (place / op / "accuracy").to_string())},
                         {"allowance", setting_of(run, (place / op / "allowance").to_string())}});
    }
  }
  return classes;
}

/// Also those that only the results name, such as the raw pass's `worked-around`.
Json findings_of(const StoredRun& run) {
  std::map<std::string, std::int64_t> excused;
  std::map<std::string, std::set<std::string>> ops_met;
  for (const StoredResult& result : run.results) {
    for (const std::string& id : result.known) {
      ++excused[id];
      ops_met[id].insert(result.op);
    }
  }
  Json findings = Json::array();
  for (const auto& [id, reason, ops] : run.findings) {
    findings.push_back({{"id", id}, {"reason", reason}, {"ops", ops}, {"results", excused[id]}});
    ops_met.erase(id);
  }
  for (const auto& [id, ops] : ops_met) {
    findings.push_back({{"id", id}, {"reason", ""}, {"ops", ops}, {"results", excused[id]}});
  }
  return findings;
}

/// Counted as `assay mutate` counts: a planted fault once, and as caught only if no model let it
/// through.
Json score_of(const StoredRun& run, const std::string& kind) {
  std::map<std::pair<std::string, std::string>, Status> results;
  for (const StoredResult& result : run.results) {
    if (is_planted(result) && result.check.starts_with(kind + ':') && was_run(result.status)) {
      Status& worst = results[{result.check, kind == "training" ? "" : result.op}];
      worst = std::max(worst, result.status);
    }
  }
  return {{"kind", kind},
          {"caught", std::ranges::count(results | std::views::values, Status::pass)},
          {"planted", results.size()}};
}

Json faults_of(const StoredRun& run) {
  Json scores = Json::array();
  for (const char* kind : {"realistic", "generic", "small", "conditional", "training"}) {
    if (Json score = score_of(run, kind); score["planted"] > 0) {
      scores.push_back(std::move(score));
    }
  }
  Json survivors = Json::array();
  for (const StoredResult& result : run.results) {
    if (is_planted(result) && result.status > Status::pass) {
      survivors.push_back({{"op", result.op},
                           {"fault", result.check},
                           {"status", name_of(result.status)},
                           {"reason", result.reason}});
    }
  }
  return {{"scores", std::move(scores)}, {"survivors", std::move(survivors)}};
}

Json training_of(const StoredRun& run) {
  Json curves = Json::array();
  for (const StoredResult& result : run.results) {
    if (result.suite == "e2e") {
      const std::vector<double> none;
      curves.push_back({{"model", result.op},
                        {"check", result.check},
                        {"dtype", result.dtype},
                        {"pass", result.switches},
                        {"status", name_of(result.status)},
                        {"reason", result.reason},
                        {"ratio", or_null(result.worst_ratio)},
                        {"transfers", or_null(result.transfers)},
                        {"loss", entry_of(result.series, "loss").value_or(none)},
                        {"reference", entry_of(result.series, "reference_loss").value_or(none)}});
    }
  }
  return curves;
}

/// Adds a [name, text] pair for each value in the environment that has no place of its own.
void add_settings(Json& pairs, const std::string& name, const Json& value) {
  constexpr std::array<std::string_view, 3> kShownElsewhere = {"reference.ops", "known_findings",
                                                               "remarks"};
  if (std::ranges::count(kShownElsewhere, name) > 0 || value.empty()) {
    return;
  }
  if (value.is_object() || (value.is_array() && value.front().is_object())) {
    for (const auto& [key, item] : value.items()) {
      add_settings(pairs, name.empty() ? key : fmt::format("{}.{}", name, key), item);
    }
  } else {
    pairs.push_back(
        Json::array({name, value.is_string() ? value.get<std::string>() : value.dump()}));
  }
}

}  // namespace

Json results_data(const StoredRun& run, const std::set<const StoredResult*>& newly_failing) {
  Json environment = Json::array();
  add_settings(environment, "", run.environment);
  return {{"folder", run.folder.string()},
          {"hardware", setting_of(run, "/hardware")},
          {"libtorch", setting_of(run, "/build/libtorch")},
          {"versions", run.versions()},
          {"remarks", run.remarks()},
          {"environment", std::move(environment)},
          {"failOn", name_of(run.fail_on)},
          {"stages", unfinished_stages_of(run)},
          {"totals", totals_of(run)},
          {"ops", ops_of(run)},
          {"failures", failures_of(run, newly_failing)},
          {"knownExamples", known_examples_of(run)},
          {"ulps", ulps_of(run)},
          {"bits", bits_of(run)},
          {"classes", classes_of(run)},
          {"findings", findings_of(run)},
          {"faults", faults_of(run)},
          {"training", training_of(run)}};
}

}  // namespace assay::reports::dashboard
