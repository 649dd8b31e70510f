#include "reports/formats/job_page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "reports/compare/comparison_text.hpp"
#include "reports/formats/listing.hpp"
#include "reports/formats/ranking_text.hpp"
#include "reports/formats/text.hpp"
#include "reports/store/coverage.hpp"

namespace assay::reports {
namespace {

using harness::Json;
using harness::Status;

constexpr std::size_t kLongestCell = 120;
constexpr std::size_t kLongestRow = 1000;
constexpr std::size_t kMostRows = 40;

std::string cell(std::string_view text) { return markdown_text(clipped(text, kLongestCell)); }

std::string table(std::string_view header, std::vector<std::string> rows) {
  if (rows.empty()) {
    return "";
  }
  std::string rule = "|";
  for (auto columns = std::ranges::count(header, '|'); columns > 1; --columns) {
    rule += "---|";
  }
  if (rows.size() > kMostRows) {
    rows[kMostRows] = fmt::format("| and {} more |", rows.size() - kMostRows);
    rows.resize(kMostRows + 1);
  }
  return fmt::format("{}\n{}\n{}\n\n", header, rule, fmt::join(rows, "\n"));
}

std::string circumstances(const StoredRun& run) {
  std::vector<std::string> parts = {"Device " + cell(run.device)};
  const auto add = [&](std::string_view label, const Json::json_pointer& key) {
    const Json value = run.environment.contains(key) ? run.environment.at(key) : Json();
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (!value.is_null() && !text.empty()) {
      parts.push_back(fmt::format("{} {}", label, cell(text)));
    }
  };
  add("on", "/hardware"_json_pointer);
  if (const std::string versions = run.versions(); !versions.empty()) {
    parts.push_back("subject " + cell(versions));
  }
  add("vectors", "/build/cpu_capability"_json_pointer);
  add("libtorch", "/build/libtorch"_json_pointer);
  add("driver", "/build/driver"_json_pointer);
  add("seed", "/seed"_json_pointer);
  add("shard", "/shard"_json_pointer);
  add("started", "/started"_json_pointer);
  if (run.recorded("raw") == "true") {
    parts.emplace_back("without the workarounds");
  }
  return fmt::format("{}.\n\n", fmt::join(parts, ", "));
}

std::string remark_table(const StoredRun& run) {
  std::vector<std::string> rows;
  for (const std::string& remark : run.remarks()) {
    rows.push_back(fmt::format("| {} |", markdown_text(clipped(remark, kLongestRow))));
  }
  return table("| The subject's conventions, and what was left out |", std::move(rows));
}

std::string suite_table(const StoredRun& run) {
  struct Counts {
    std::int64_t comparisons = 0;
    std::map<Status, std::int64_t> results;
  };
  std::map<std::string, Counts> suites;
  for (const StoredResult& result : run.results) {
    Counts& counts = suites[result.suite + (result.switches.empty() ? "" : ' ' + result.switches)];
    counts.comparisons += result.cases;
    ++counts.results[std::min(result.status, Status::fail)];
  }
  std::vector<std::string> rows;
  rows.reserve(suites.size());
  for (auto& [suite, counts] : suites) {
    rows.push_back(fmt::format("| {} | {} | {} | {} | {} | {} | {} |", cell(suite),
                               counts.comparisons, counts.results[Status::pass],
                               counts.results[Status::fail], counts.results[Status::known],
                               counts.results[Status::unsupported], counts.results[Status::skip]));
  }
  return table("| Suite | Comparisons | Results passed | failed | known | unsupported | skipped |",
               std::move(rows));
}

/// A row for each peer and each group of benchmarks, which is the first part of their names.
std::string benchmark_table(const Timings& timings) {
  using Ratio = std::pair<double, std::string>;
  std::map<std::pair<std::string, std::string>, std::vector<Ratio>> groups;
  for (const auto& [name, sides] : timings.benchmarks) {
    const auto subject = sides.find(kSubjectSide);
    for (const auto& [side, timing] : sides) {
      if (subject != sides.end() && side != kSubjectSide) {
        groups[{name.substr(0, name.find('/')), side}].emplace_back(
            paired_ratio(subject->second, timing).value, name);
      }
    }
  }
  std::vector<std::string> rows;
  for (const auto& [group, ratios] : groups) {
    std::vector<double> values(ratios.size());
    std::ranges::transform(ratios, values.begin(), &Ratio::first);
    const auto [lowest, highest] = std::ranges::minmax(ratios);
    rows.push_back(fmt::format("| {} | {} | {} | {:.2f} | {:.2f} | {:.2f}, {} |", cell(group.first),
                               cell(group.second), ratios.size(),
                               median_and_quartiles(values).value, lowest.first, highest.first,
                               cell(highest.second)));
  }
  return fmt::format("### Benchmarks ({})\n\n", timings.benchmarks.size()) +
         table("| Group | Peer | Benchmarks | Time over the peer's: median | lowest | highest |",
               std::move(rows));
}

/// The ops behind each explanation of the results that have one of the statuses.
Listing ops_by_explanation(std::string title, const StoredRun& run,
                           std::initializer_list<Status> statuses) {
  std::map<std::string, std::set<std::string_view>> groups;
  for (const StoredResult& result : run.results) {
    if (std::ranges::count(statuses, result.status) > 0) {
      const std::string explanation = explanation_of(result);
      groups[explanation.empty() ? std::string(name_of(result.status)) : explanation].insert(
          result.op);
    }
  }
  Listing listing{std::move(title)};
  for (const auto& [explanation, ops] : groups) {
    listing.items.push_back({explanation, fmt::to_string(fmt::join(ops, ", "))});
  }
  return listing;
}

}  // namespace

Conclusion conclusion_of(const StoredRun& run) {
  using Kind = Conclusion::Kind;
  const std::size_t failures = std::ranges::count_if(run.results, [&](const StoredResult& result) {
    return fails_at(result, run.fail_on) && !is_broken_stage(result);
  });
  if (failures > 0) {
    return {Kind::failed, "failed in " + counted(failures, "result")};
  }
  if (std::ranges::any_of(run.results, is_broken_stage)) {
    return {Kind::could_not_run, "a stage could not run, or was starved"};
  }
  if (!run.complete) {
    return {Kind::could_not_run, "did not finish"};
  }
  if (const auto lack = lack_of_evidence(run)) {
    return {Kind::could_not_run, *lack};
  }
  if (const auto milder =
          std::ranges::count_if(run.results, harness::is_failure, &StoredResult::status);
      milder > 0) {
    return {Kind::held, fmt::format("passed, with failures below --fail-on {} in {}",
                                    name_of(run.fail_on), counted(milder, "result"))};
  }
  return {Kind::held, "passed"};
}

std::string job_page(const StoredRun& run, const StoredRun* baseline) {
  const Conclusion conclusion = conclusion_of(run);
  std::string verdict = conclusion.text;
  std::string changes;
  if (baseline != nullptr) {
    const Comparison comparison = compare_runs(*baseline, run);
    changes = comparison_markdown(comparison, *baseline, run);
    if (!comparison.refusal.empty() || comparison.regressions() > 0) {
      verdict = fmt::format("{}{} the baseline",
                            conclusion.kind == Conclusion::Kind::held ? "" : verdict + "; ",
                            comparison.refusal.empty() ? verdict_of(comparison) + " from"
                                                       : "could not be compared with");
    }
  }
  return fmt::format("# assay {}: {}\n\n", cell(run.command), verdict) + circumstances(run) +
         failures_markdown(run) + as_markdown(broken_stages_of(run)) + suite_table(run) +
         remark_table(run) + changes + (changes.empty() ? "" : "## This run\n\n") +
         (run.timings ? benchmark_table(*run.timings) : "") +
         as_markdown(ops_by_explanation("known findings", run, {Status::known})) +
         as_markdown(notes_of(run)) +
         as_markdown(ops_by_explanation("not run", run, {Status::skip, Status::unsupported}));
}

}  // namespace assay::reports
