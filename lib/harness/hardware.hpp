#pragma once

#include <string>

#include "harness/device.hpp"
#include "harness/field.hpp"

namespace assay::harness {

/// The name of the card, or of the processor for any other device. `build` is what the subject says
/// of itself. Empty where nothing tells.
std::string hardware_of(const Json& build, Device device);

}  // namespace assay::harness
