#pragma once

#include <optional>

#include "harness/execution/tensors.hpp"
#include "harness/outcome.hpp"

namespace assay::perf {

/// The worker's side of the requests that perf/timer.hpp makes. Empty for any other request.
std::optional<harness::Outcome> answer_request(const harness::Tensors& tensors,
                                               const harness::Field& request);

}  // namespace assay::perf
