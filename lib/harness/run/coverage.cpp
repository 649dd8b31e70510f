#include "harness/run/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace assay::harness {
namespace {

// Less may be chance: a subject that lacks a rank or a layout refuses cases of every size.
constexpr std::int64_t kTimesLarger = 4;

/// All the results of one op in the golden and the property suite.
using OpResults = std::vector<Results::value_type*>;
using Variant = std::pair<DType, Direction>;

std::map<Variant, Reach> reach_of_variants(const OpResults& op) {
  std::map<Variant, Reach> reaches;
  for (const auto* entry : op) {
    reaches[{entry->first.dtype, entry->first.direction}] += entry->second.reach;
  }
  return reaches;
}

void withdraw_pass(Result& result, Status status, std::string reason) {
  result.status = status;
  result.reason = std::move(reason);
  result.not_run += std::exchange(result.cases, 0);
  result.elements = 0;
  result.unjudged = 0;
  result.regimes.clear();
}

void withdraw_trivial_passes(const OpResults& op) {
  const std::map<Variant, Reach> reaches = reach_of_variants(op);
  for (auto* entry : op) {
    auto& [key, result] = *entry;
    const Reach& reach = reaches.at({key.dtype, key.direction});
    // A sweep's chunks are recorded without their cases, so the reach does not count them.
    const bool judged_in_bulk = result.regimes.empty() && result.elements > result.cases;
    if (result.status == Status::pass && reach.judged == 0 && reach.refused > 0 &&
        !judged_in_bulk) {
      withdraw_pass(result, Status::unsupported,
                    "unsupported: it takes only empty or one-element tensors");
      result.notes.emplace_back("in some dtype or direction, takes only trivial cases");
    }
  }
}

void withdraw_unjudged_passes(const OpResults& op) {
  if (std::ranges::any_of(op,
                          [](auto* entry) { return has_judged(entry->first, entry->second); })) {
    return;
  }
  for (auto* entry : op) {
    if (entry->second.status == Status::pass) {
      withdraw_pass(entry->second, Status::skip, "no element was judged");
    }
  }
}

void note_refusal_of_large_cases(const OpResults& op) {
  Reach total;
  for (const auto& [variant, reach] : reach_of_variants(op)) {
    // A dtype that is lacking altogether says nothing about sizes.
    total += reach.judged > 0 ? reach : Reach();
  }
  if (total.judged == 0 || total.largest_refused < kTimesLarger * total.largest_judged) {
    return;
  }
  // Rounded up, so that ops with one limit share a line of the summary.
  const std::string note =
      fmt::format("refuses its large cases, and took none of over {} elements",
                  std::bit_ceil(static_cast<std::uint64_t>(total.largest_judged)));
  for (auto* entry : op) {
    if (entry->second.reach.judged > 0) {
      entry->second.notes.push_back(note);
    }
  }
}

}  // namespace

Results without_empty_passes(Results results) {
  std::map<std::string_view, OpResults> ops;
  for (auto& entry : results) {
    if (entry.first.suite == "golden" || entry.first.suite == "property") {
      ops[entry.first.op].push_back(&entry);
    }
  }
  for (const auto& [name, op] : ops) {
    withdraw_trivial_passes(op);
    withdraw_unjudged_passes(op);
    note_refusal_of_large_cases(op);
  }
  return results;
}

bool tells_of_missing_kernel(std::string_view message) {
  // Any other message counts as a missing kernel, so that a new kind of refusal cannot pass unseen.
  static constexpr std::array<std::string_view, 8> kLimits = {
      // --attention
      "No available kernel", "No viable backend", " back end takes ",
      // --deterministic
      "does not have a deterministic implementation",
      // --settings
      " is left out: ",
      // The machine, or a plug-in.
      "there is no NCCL", "NVML is absent", "keeps no statistics"};
  return std::ranges::none_of(kLimits, [&](std::string_view words) {
    return message.find(words) != std::string_view::npos;
  });
}

}  // namespace assay::harness
