#pragma once

#include "harness/judge/outcome.hpp"
#include "harness/judge/verdict.hpp"

// That a call on a device stays there.
namespace assay::harness {

/// The host transfers and waits in one direction of a case. Empty: not observed.
std::optional<std::int64_t> count_transfers(const Outcome& outcome, Direction direction);

/// Counts the transfers in the verdict's direction. Fails it for one that the op's row does not
/// allow, and for an output or a gradient that is not on the device.
void judge_residency(const Case& test, const Outcome& outcome, Verdict& verdict);

/// Whether a known finding may explain this failure. Findings are about results, so they cover no
/// crash, no damage and nothing that `judge_residency` finds.
bool is_excusable(const Verdict& verdict);

}  // namespace assay::harness
