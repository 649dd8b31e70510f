#pragma once

#include <initializer_list>
#include <span>

#include "harness/judge/outcome.hpp"
#include "harness/process/reference.hpp"
#include "harness/run/known.hpp"

namespace assay::harness {

using FindingLists = std::initializer_list<std::span<const KnownFinding>>;

/// Marks the symptoms that the findings' fault models explain. Each model costs another answer, so
/// it is asked only where its finding could cover a symptom that none does yet.
void mark_models(FindingLists findings, Reference& reference, const Case& test,
                 const Outcome& outcome, Verdicts& verdicts);

}  // namespace assay::harness
