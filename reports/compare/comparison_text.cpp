#include "reports/compare/comparison_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/formats/listing.hpp"
#include "reports/formats/text.hpp"

namespace assay::reports {
namespace {

constexpr std::size_t kLongestRemark = 500;

void add_changes(const Comparison& comparison, bool regressions, const StoredRun& new_run,
                 std::vector<Listing>& listings) {
  for (const Change& change : comparison.changes) {
    if (is_regression(change.kind) != regressions) {
      continue;
    }
    if (listings.empty() || listings.back().title != title_of(change.kind)) {
      listings.push_back({std::string(title_of(change.kind))});
    }
    const std::vector<StoredFailure>& failures = change.after->failures;
    const StoredFailure* shown = change.failure != nullptr ? change.failure : failures.data();
    listings.back().items.push_back({label_of(*change.after), describe(change),
                                     failures.empty() ? "" : new_run.replay_command(*shown)});
  }
}

Listing speed_listing(std::string title, const SpeedComparison& speed, SpeedChange::Kind kind) {
  Listing listing{std::move(title)};
  for (const SpeedChange& change : speed.changes) {
    if (change.kind == kind) {
      listing.items.push_back(
          {change.benchmark,
           fmt::format("{} -> {}, {:+.0f}%, p = {:.2g}", format_seconds(change.old_seconds),
                       format_seconds(change.new_seconds), 100 * (change.ratio - 1), change.p)});
    }
  }
  return listing;
}

Listing lost_listing(const Comparison& comparison) {
  Listing listing{"no longer timed"};
  for (const std::string& benchmark : comparison.lost_benchmarks) {
    listing.items.push_back({benchmark, "the new run could not time it"});
  }
  return listing;
}

Listing environment_listing(const Comparison& comparison) {
  const auto shown = [](const std::string& value) { return value.empty() ? "none" : value; };
  Listing listing{"differences in the environment"};
  for (const auto& [name, before, after] : comparison.environment) {
    listing.items.push_back({name, fmt::format("{} -> {}", shown(before), shown(after))});
  }
  return listing;
}

/// The regressions first.
std::vector<Listing> listings_of(const Comparison& comparison, const StoredRun& new_run) {
  std::vector<Listing> listings;
  add_changes(comparison, /*regressions=*/true, new_run, listings);
  listings.push_back(speed_listing("slower", comparison.speed, SpeedChange::Kind::slower));
  listings.push_back(lost_listing(comparison));
  add_changes(comparison, /*regressions=*/false, new_run, listings);
  listings.push_back(speed_listing("faster", comparison.speed, SpeedChange::Kind::faster));
  listings.push_back(environment_listing(comparison));
  return listings;
}

/// How far the comparison reaches.
std::vector<std::string> remarks_on(const Comparison& comparison, const StoredRun& old_run,
                                    const StoredRun& new_run) {
  if (!comparison.refusal.empty()) {
    return {};
  }
  std::vector<std::string> remarks = {
      fmt::format("{} compared; {} left out, which only one run completed",
                  counted(comparison.compared, "result"), comparison.left_out)};
  for (const StoredRun* run : {&old_run, &new_run}) {
    if (!run->complete) {
      remarks.push_back(fmt::format("the run in {} was cut short", run->folder.string()));
    }
  }
  const SpeedComparison& speed = comparison.speed;
  if (!speed.refusal.empty()) {
    remarks.push_back("times were not compared: " + speed.refusal);
  } else if (old_run.timings) {
    remarks.push_back(counted(speed.changes.size(), "benchmark") + " compared");
  } else if (new_run.timings) {
    remarks.emplace_back("times were not compared: the old run has none");
  }
  const auto unsure =
      std::ranges::count(speed.changes, SpeedChange::Kind::too_few_repetitions, &SpeedChange::kind);
  if (unsure > 0) {
    remarks.push_back(fmt::format("{} of them had too few repetitions to show any change", unsure));
  }
  if (const auto excused =
          std::ranges::count_if(speed.changes, &SpeedChange::put_down_to_machine)) {
    remarks.push_back(fmt::format(
        "{} of them took longer, but so did the controls: that is put down to the machine",
        excused));
  }
  if (speed.untimed > 0) {
    remarks.push_back("the new run has no times for " + counted(speed.untimed, "benchmark"));
  }
  return remarks;
}

}  // namespace

std::string verdict_of(const Comparison& comparison) {
  if (!comparison.refusal.empty()) {
    return "not compared: " + clipped(comparison.refusal, kLongestRemark);
  }
  const std::size_t regressions = comparison.regressions();
  return regressions == 0 ? "no regression" : counted(regressions, "regression");
}

std::string comparison_text(const Comparison& comparison, const StoredRun& old_run,
                            const StoredRun& new_run) {
  std::string text;
  for (const Listing& listing : listings_of(comparison, new_run)) {
    text += as_text(listing);
  }
  for (const std::string& remark : remarks_on(comparison, old_run, new_run)) {
    text += clipped(remark, kLongestRemark) + '\n';
  }
  return text + fmt::format("{} against {}: {}\n", new_run.folder.string(), old_run.folder.string(),
                            verdict_of(comparison));
}

std::string comparison_markdown(const Comparison& comparison, const StoredRun& old_run,
                                const StoredRun& new_run) {
  std::string text = fmt::format("## Against {}: {}\n\n",
                                 markdown_text(clipped(old_run.folder.string(), kLongestRemark)),
                                 markdown_text(verdict_of(comparison)));
  for (const std::string& remark : remarks_on(comparison, old_run, new_run)) {
    text += fmt::format("- {}\n", markdown_text(clipped(remark, kLongestRemark)));
  }
  text += '\n';
  for (const Listing& listing : listings_of(comparison, new_run)) {
    text += as_markdown(listing);
  }
  return text;
}

}  // namespace assay::reports
