#pragma once

#include "harness/c_worker/requests.hpp"
#include "harness/c_worker/tensors.hpp"

// The worker's side of the requests on one call; see requests.hpp.
namespace assay::harness {

Outcome probe_build_info(const Tensors& tensors);
Outcome probe_aliasing(const Tensors& tensors, const Case& test, double marker);
Outcome probe_refusal(const Tensors& tensors, const Case& test, const std::optional<Spoil>& spoil);

}  // namespace assay::harness
