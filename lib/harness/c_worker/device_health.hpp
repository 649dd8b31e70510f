#pragma once

#include <optional>
#include <string>

#include "harness/c_worker/tensors.hpp"

namespace assay::harness {

/// Waits for the device and tries it. Gives its error if it does not work, as after an assert in a
/// kernel. The CPU always works.
std::optional<std::string> device_error(const Tensors& tensors);

}  // namespace assay::harness
