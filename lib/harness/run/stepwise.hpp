#pragma once

#include <initializer_list>
#include <span>

#include "harness/judge/outcome.hpp"
#include "harness/process/reference.hpp"
#include "harness/run/known.hpp"

namespace assay::harness {

using FindingLists = std::initializer_list<std::span<const KnownFinding>>;

/// Marks the symptoms that rounding each step to a narrow dtype explains. That costs another
/// answer, so it is found out only where a `stepwise` finding could cover a symptom that it does
/// not yet.
void mark_stepwise(FindingLists findings, Reference& reference, const Case& test,
                   const Outcome& outcome, Verdicts& verdicts);

}  // namespace assay::harness
