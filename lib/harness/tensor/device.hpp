#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace assay::harness {

/// The kinds of device for which suites have checks of their own. The values are the C ABI's codes.
enum class DeviceType : std::uint8_t { cpu = 0, cuda = 1, sim = 2, other = 3 };

struct Device {
  DeviceType type = DeviceType::cpu;
  int index = 0;
  /// The subject's own name for an `other` device, such as "mps".
  std::string_view own_name;
};

/// Reads a name with or without an index: "cpu", "cuda:1", "mps".
Device parse_device(std::string_view text);

/// Without the index.
std::string_view type_name(Device device);
/// With the index where that is not 0.
std::string name_of(Device device);

}  // namespace assay::harness
