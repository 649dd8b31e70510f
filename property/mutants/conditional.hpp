#pragma once

#include "property/mutants/mutant.hpp"

namespace assay::mutants {

/// Faults that fire only at some sizes, or for some feature of a call, as those of vector loops,
/// tiles and fast paths do. Each spoils one element, in one dtype.
std::vector<Mutant> conditional_mutants(const Signature& op);

}  // namespace assay::mutants
