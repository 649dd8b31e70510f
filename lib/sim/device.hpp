#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Device.h>

#include <string>

namespace assay::sim {

inline const c10::Device kDevice(c10::DeviceType::PrivateUse1, 0);

c10::Allocator* allocator();

/// Where the bytes behind a device pointer lie. The host faults on the device pointer itself.
void* host_address(const void* device_pointer);

/// From now on every op, copy and wait fails, as after a device-side assert. The first cause stays.
void lose_device(const std::string& cause);

/// Throws if the device is lost.
void check_alive();

}  // namespace assay::sim

/// `lose_device`, for tests that plant a device error.
extern "C" [[gnu::visibility("default")]] void assay_sim_lose_device();
