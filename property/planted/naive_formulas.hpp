#pragma once

#include "property/planted/planted_fault.hpp"

namespace assay::planted {

/// Realistic faults of arithmetic: formulas that cancel, overflow or accumulate too coarsely.
std::vector<PlantedFault> naive_formulas();

}  // namespace assay::planted
