#pragma once

#include "property/planted/planted_fault.hpp"

namespace assay::planted {

/// Faults that fire only at some sizes, or for some feature of a call, as those of vector loops,
/// tiles and fast paths do. Each spoils one element, in one dtype.
std::vector<PlantedFault> conditional_faults(const Signature& op);

}  // namespace assay::planted
