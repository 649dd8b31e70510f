#pragma once

#include <functional>

#include "harness/c_worker/tensors.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::harness {

/// Sets the case's number of threads and its seed.
void apply_settings(const Library& library, const Case& test);

/// Lets `work` fill an outcome. A Refusal becomes its problem, and leaked handles its damage.
Outcome watch(const Tensors& tensors, const std::function<void(Outcome&)>& work);

/// Runs a case in this process: uploads, calls, differentiates and reads everything back.
/// `overwrite_input` plants a fault: after each call, the first input that must not change is
/// filled.
Outcome execute(const Tensors& tensors, const Case& test, bool overwrite_input = false);

}  // namespace assay::harness
