#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace assay::harness {

/// The values are the C ABI's codes.
enum class DeviceType : std::uint8_t { cpu = 0, cuda = 1, sim = 2 };

struct Device {
  DeviceType type = DeviceType::cpu;
  int index = 0;
};

/// Reads "cpu", "cuda", "cuda:1" or "sim".
Device parse_device(std::string_view text);

std::string_view name_of(DeviceType type);
/// With the index where that is not 0.
std::string name_of(Device device);

}  // namespace assay::harness
