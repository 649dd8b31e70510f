#pragma once

#include <functional>

#include "harness/execution/tensors.hpp"
#include "harness/outcome.hpp"

namespace assay::harness {

/// Lets `work` fill an outcome. A Refusal becomes its problem, and leaked handles its damage.
Outcome watch(const Tensors& tensors, const std::function<void(Outcome&)>& work);

/// Runs a case in this process: uploads, calls, differentiates and reads everything back.
Outcome execute(const Tensors& tensors, const Case& test);

}  // namespace assay::harness
