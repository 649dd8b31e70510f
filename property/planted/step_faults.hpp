#pragma once

#include "property/planted/planted_fault.hpp"

namespace assay::planted {

/// Realistic faults of a training step that runs without the host.
std::vector<PlantedFault> step_faults();

}  // namespace assay::planted
