#include "reports/store/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/run/coverage.hpp"

namespace assay::reports {
namespace {

using harness::Status;

/// A pass without judged elements was withdrawn when the run was written.
bool is_evidence(const StoredResult& result) {
  return result.status == Status::pass ||
         harness::has_judged(result.suite, result.status, result.elements - result.unjudged);
}

/// Every subject has it, so it shows only that data goes in and comes back.
bool is_of_upload(const StoredResult& result) { return result.op == "from_blob"; }

bool is_starved(const StoredRun& run) {
  bool was_planned = false;
  for (const StoredResult& result : run.results) {
    if (result.check.starts_with("differential")) {
      if (was_run(result.status) || !result.unfinished) {
        return false;
      }
      was_planned = true;
    }
  }
  return was_planned;
}

}  // namespace

std::optional<std::string> lack_of_evidence(const StoredRun& run) {
  if (!was_run(run.worst())) {
    return "no comparison could be made";
  }
  if (std::ranges::none_of(run.results, is_evidence)) {
    return "no element was judged";
  }
  const auto is_evidence_of_more = [](const StoredResult& result) {
    return is_evidence(result) && !is_of_upload(result);
  };
  if (std::ranges::none_of(run.results, is_evidence_of_more) &&
      !std::ranges::all_of(run.results, is_of_upload)) {
    return "nothing was judged but upload and read-back";
  }
  if (is_starved(run)) {
    return "the time ran out before any generated case was compared";
  }
  return std::nullopt;
}

bool is_broken_stage(const StoredResult& result) {
  return result.suite == "nightly" && is_failure(result.status);
}

Listing broken_stages_of(const StoredRun& run) {
  Listing listing{"stages that could not run, or were starved"};
  for (const StoredResult& result : run.results) {
    if (is_broken_stage(result)) {
      listing.items.push_back({result.op, result.reason});
    }
  }
  return listing;
}

Listing notes_of(const StoredRun& run) {
  std::map<std::string_view, std::set<std::string_view>> ops_by_note;
  for (const StoredResult& result : run.results) {
    // The raw pass keeps hundreds of expected failures as notes.
    if (result.switches != "--raw") {
      for (const std::string& note : result.notes) {
        ops_by_note[note].insert(result.op);
      }
    }
  }
  Listing listing{"notes"};
  for (const auto& [note, ops] : ops_by_note) {
    listing.items.push_back({std::string(note), fmt::to_string(fmt::join(ops, ", "))});
  }
  return listing;
}

}  // namespace assay::reports
