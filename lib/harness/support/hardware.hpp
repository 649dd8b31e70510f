#pragma once

#include <string>

#include "harness/support/field.hpp"
#include "harness/tensor/device.hpp"

namespace assay::harness {

/// The name of the GPU, or of the processor for any other device. `build` is what the subject says
/// of itself. Empty where nothing tells.
std::string hardware_of(const Json& build, Device device);

/// The bytes that a process can still take, by the kernel's estimate and its control group's limit.
double free_memory();

}  // namespace assay::harness
