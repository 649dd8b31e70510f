#pragma once

#include "harness/c_worker/tensors.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::harness {

/// The worker's side of `soak` in requests.hpp.
Outcome probe_growth(const Tensors& tensors, std::int64_t calls);

}  // namespace assay::harness
