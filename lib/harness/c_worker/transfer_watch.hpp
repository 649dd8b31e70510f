#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/c_worker/tensors.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::harness {

/// Runs `work`, and adds the host transfers and waits that the subject made in it to `seen`, under
/// `phase`. On the CPU, or if the subject has no observer, `seen` stays as it is. Does not nest.
void watch_transfers(const Tensors& tensors, std::string_view phase,
                     std::optional<std::vector<Transfer>>& seen, const std::function<void()>& work);

/// Whether a tensor is on the subject's device. True on the CPU, and if the subject cannot say.
bool is_on_device(const Tensors& tensors, AssayTensor tensor);

}  // namespace assay::harness
