#include "reports/formats/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "harness/run/coverage.hpp"
#include "reports/formats/text.hpp"

namespace assay::reports {
namespace {

double percent(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::set<std::string_view> families_of_ops() {
  std::set<std::string_view> families;
  for (const Signature& function : signatures()) {
    if (function.kind != Kind::runtime) {
      families.insert(function.family);
    }
  }
  return families;
}

struct Tally {
  std::set<std::string> selected;
  std::set<std::string> covered;
  std::int64_t comparisons = 0;
  std::int64_t failed = 0;
  std::int64_t known = 0;
  std::int64_t not_run = 0;
  double worst_ratio = 0;

  void add(const std::string& topic, const ResultKey& key, const Result& result) {
    selected.insert(topic);
    if (has_judged(key, result)) {
      covered.insert(topic);
    }
    for (const Failure& failure : result.failures) {
      failed += failure.count;
    }
    comparisons += result.cases;
    known += result.known_cases;
    not_run += result.not_run;
    worst_ratio = std::max(worst_ratio, result.worst_ratio);
  }

  /// Empty if nothing was selected.
  [[nodiscard]] std::string coverage(std::string_view noun) const {
    if (selected.empty()) {
      return "";
    }
    std::vector<std::string_view> uncovered;
    std::ranges::set_difference(selected, covered, std::back_inserter(uncovered));
    return fmt::format("{} of {} {} covered by {} comparisons{}\n", covered.size(), selected.size(),
                       noun, comparisons,
                       uncovered.empty() ? "" : "; not covered: " + short_list(uncovered));
  }

  [[nodiscard]] std::string row(std::string_view name) const {
    return fmt::format("{:<12}{:>9}{:>13}{:>8}{:>7}{:>9}{:>13.2f}\n", name,
                       fmt::format("{}/{}", covered.size(), selected.size()), comparisons, failed,
                       known, not_run, worst_ratio);
  }
};

std::string regime_row(std::string_view name, const Result::RegimeCount& count) {
  return fmt::format("{:<14}{:>20}{:>9.1f}%{:>9.1f}%\n", name, count.cases,
                     percent(count.rejected, count.cases + count.rejected),
                     percent(count.unjudged, count.elements));
}

/// Over the generated cases that met the reference.
std::string regime_table(const Results& results) {
  std::map<Regime, Result::RegimeCount> totals;
  Result::RegimeCount ordinary_f32;
  for (const auto& [key, result] : results) {
    for (const auto& [regime, count] : result.regimes) {
      if (key.check == "differential") {
        totals[regime] += count;
        if (regime == Regime::ordinary && key.dtype == DType::f32) {
          ordinary_f32 += count;
        }
      }
    }
  }
  if (totals.empty()) {
    return "";
  }
  std::string text =
      fmt::format("\n{:<14}{:>20}{:>10}{:>10}\n", "regime", "comparisons", "rejected", "unjudged");
  for (const auto& [regime, count] : totals) {
    text += regime_row(name_of(regime), count);
  }
  return text + regime_row("ordinary, f32", ordinary_f32);
}

std::string remarks(const Results& results) {
  std::map<std::string, std::set<std::string>> ops_by_remark;
  for (const auto& [key, result] : results) {
    for (const std::string& id : result.known) {
      ops_by_remark["known finding " + id].insert(key.op);
    }
    for (const std::string& note : result.notes) {
      ops_by_remark[note].insert(key.op);
    }
    if (result.not_run > 0) {
      const bool skipped = !result.reason.starts_with("unsupported:");
      ops_by_remark[skipped ? "skipped, " + result.reason : "unsupported, wholly or in part"]
          .insert(key.op);
    }
  }
  std::string text;
  for (const auto& [remark, ops] : ops_by_remark) {
    text += fmt::format("{}: {}\n", remark, short_list({ops.begin(), ops.end()}));
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string summarize(const Results& results, const std::vector<Topic>& selected) {
  std::map<std::string, Tally> families;
  Tally total;
  Tally ops;
  Tally others;
  const std::set<std::string_view> op_families = families_of_ops();
  // A model may have the name of an op, so the total needs its family too.
  const auto for_each_tally = [&](std::string_view family, std::string_view name, auto change) {
    const bool is_op = op_families.contains(family);
    const std::string label = is_op ? std::string(name) : fmt::format("{}/{}", family, name);
    for (Tally* tally : {&families[std::string(family)], &total, is_op ? &ops : &others}) {
      change(*tally, label);
    }
  };
  for (const Topic& topic : selected) {
    for_each_tally(topic.family, topic.name,
                   [](Tally& tally, const std::string& label) { tally.selected.insert(label); });
  }
  for (const auto& [key, result] : results) {
    for_each_tally(key.family, key.op,
                   [&](Tally& tally, const std::string& label) { tally.add(label, key, result); });
  }

  std::string text = fmt::format("{:<12}{:>9}{:>13}{:>8}{:>7}{:>9}{:>13}\n", "family", "ops",
                                 "comparisons", "failed", "known", "not run", "error/bound");
  for (const auto& [family, tally] : families) {
    // The lines below the table tell of a family that was not compared at all.
    if (tally.comparisons > 0 || tally.failed > 0) {
      text += tally.row(family);
    }
  }
  text += total.row("all") + regime_table(results) + remarks(results);

  text += '\n' + ops.coverage("ops") + others.coverage("models and other topics");
  return text;
}

std::string summarize_transfers(const Results& results, Device device) {
  if (device.type == DeviceType::cpu) {
    return "";
  }
  std::int64_t transfers = 0;
  std::int64_t observed = 0;
  std::int64_t unobserved = 0;
  for (const auto& [key, result] : results) {
    transfers += result.transfers.value_or(0);
    (result.transfers ? observed : unobserved) += result.cases;
  }
  if (observed == 0) {
    return "host transfers and waits: not observed\n";
  }
  return fmt::format("host transfers and waits: {} in {} comparisons{}\n", transfers, observed,
                     unobserved > 0 ? fmt::format("; not observed in {} more", unobserved) : "");
}

}  // namespace assay::reports
