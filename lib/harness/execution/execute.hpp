#pragma once

#include "harness/execution/tensors.hpp"
#include "harness/outcome.hpp"

namespace assay::harness {

/// Runs a case in this process: uploads, calls, differentiates and reads everything back.
Outcome execute(const Tensors& tensors, const Case& test);

}  // namespace assay::harness
