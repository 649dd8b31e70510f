#include "harness/judge/residency.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/judge/symptom.hpp"

namespace assay::harness {
namespace {

constexpr std::string_view kHostTransfer = "host transfer";
constexpr std::string_view kOffDevice = "off the device";

Direction direction_of(const Transfer& transfer) {
  return transfer.phase == "backward" ? Direction::backward : Direction::forward;
}

/// A row says `wait` for the call itself, and `backward:wait` for its gradients.
bool is_allowed(const Signature& op, const Transfer& transfer) {
  const bool in_backward = direction_of(transfer) == Direction::backward;
  const std::string wanted = (in_backward ? "backward:" : "") + transfer.kind;
  return std::ranges::find(op.transfers, wanted) != op.transfers.end();
}

void judge_placement(const Case& test, const Outcome& outcome, Verdict& verdict) {
  for (const std::string& name : outcome.misplaced) {
    if (direction_of_output(test, name) == verdict.direction) {
      verdict.fail(std::string(kOffDevice), name + " is not on the device of the call");
    }
  }
}

void judge_transfers(const Signature& op, const std::vector<Transfer>& seen, Verdict& verdict) {
  std::vector<std::string> lines;
  for (const Transfer& transfer : seen) {
    if (direction_of(transfer) == verdict.direction && !is_allowed(op, transfer)) {
      lines.push_back(fmt::format("{}: {} {}{} by {}", transfer.phase, transfer.count,
                                  transfer.kind, transfer.count == 1 ? "" : "s", transfer.source));
    }
  }
  if (!lines.empty()) {
    const std::string allowed =
        op.transfers.empty() ? "none" : fmt::format("only {}", fmt::join(op.transfers, ", "));
    verdict.fail(std::string(kHostTransfer), fmt::format("{}\nof host transfers, {} may make {}",
                                                         fmt::join(lines, "\n"), op.name, allowed));
  }
}

}  // namespace

std::optional<std::int64_t> count_transfers(const Outcome& outcome, Direction direction) {
  if (!outcome.transfers || direction == Direction::second) {
    return std::nullopt;
  }
  std::int64_t count = 0;
  for (const Transfer& transfer : *outcome.transfers) {
    count += direction_of(transfer) == direction ? transfer.count : 0;
  }
  return count;
}

void judge_residency(const Case& test, const Outcome& outcome, Verdict& verdict) {
  verdict.transfers = count_transfers(outcome, verdict.direction);
  judge_placement(test, outcome, verdict);
  if (outcome.transfers) {
    judge_transfers(test.signature(), *outcome.transfers, verdict);
  }
}

bool is_excusable(const Verdict& verdict) {
  const auto is_barred = [](const Symptom& symptom) {
    // A search may add to a cause, as in "host transfer in a layout".
    const std::string& cause = symptom.cause;
    return cause.starts_with("damage") || cause.starts_with(kHostTransfer) ||
           cause.starts_with(kOffDevice);
  };
  return verdict.status == Status::fail && std::ranges::none_of(symptoms_of(verdict), is_barred);
}

}  // namespace assay::harness
