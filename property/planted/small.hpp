#pragma once

#include <vector>

#include "property/planted/planted_fault.hpp"

namespace assay::planted {

/// Errors of a few roundings in every element: a scale, a truncating cast, TF32 operands.
std::vector<PlantedFault> small_faults(const Signature& op);

}  // namespace assay::planted
