#pragma once

#include "property/mutants/mutant.hpp"

namespace assay::mutants {

/// Realistic faults of a training step that runs without the host.
std::vector<Mutant> step_faults();

}  // namespace assay::mutants
