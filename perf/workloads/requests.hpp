#pragma once

#include <optional>

#include "harness/c_worker/tensors.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::perf {

/// The worker's side of the requests that perf/timing/timer.hpp makes. Empty for any other request.
std::optional<harness::Outcome> answer_request(const harness::Tensors& tensors,
                                               const harness::Field& request);

}  // namespace assay::perf
