#pragma once

#include "property/mutants/mutant.hpp"

namespace assay::mutants {

/// Realistic faults of arithmetic: formulas that cancel, overflow or accumulate too coarsely.
std::vector<Mutant> naive_formulas();

}  // namespace assay::mutants
