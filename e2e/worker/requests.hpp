#pragma once

#include "harness/c_worker/server.hpp"

namespace assay::e2e {

/// Answers {"do": "train", "variant", "seed", "keep_tensors", "fault"?} with either "model" or
/// "checkpoint" and "text". Every step gives its loss and resources as outputs; "keep_tensors" adds
/// the first gradients, and the weights' changes after every step.
std::optional<harness::Outcome> answer_request(const harness::Tensors& tensors,
                                               const harness::Field& request);

}  // namespace assay::e2e
