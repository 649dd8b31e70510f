#pragma once

// The ABI's dtype and device codes.

#include "ops/types.hpp"

namespace assay::ops {

ScalarType dtype_from_code(int code);
int dtype_code(ScalarType dtype);

at::DeviceType device_type_from_code(int64_t code);
int device_type_code(at::DeviceType type);

/// Refuses a device that this process does not have.
Device device_from_codes(int type, int index);

/// Zero if the build or the machine lacks that type of device.
int device_count(at::DeviceType type);

}  // namespace assay::ops
