#pragma once

// NVIDIA's management library. It comes with the driver, so it is loaded when first needed.

#include <optional>
#include <string>

#include "ops/gpu/backend.hpp"

namespace assay::ops::gpu::nvml {

/// The percentage of the last sample period in which a kernel ran.
std::optional<int> utilization(const GpuInfo& device_info);

/// Such as "580.65.06".
std::optional<std::string> driver_version();

}  // namespace assay::ops::gpu::nvml
