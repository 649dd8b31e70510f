#pragma once

#include <vector>

#include "property/mutants/mutant.hpp"

namespace assay::mutants {

/// Errors of a few roundings in every element: a scale, a truncating cast, TF32 operands.
std::vector<Mutant> small_mutants(const Signature& op);

}  // namespace assay::mutants
