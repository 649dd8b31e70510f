#include "harness/tensor/device.hpp"

#include <array>
#include <charconv>

#include "harness/support/error.hpp"

namespace assay::harness {

Device parse_device(std::string_view text) {
  for (const DeviceType type : {DeviceType::cpu, DeviceType::cuda, DeviceType::sim}) {
    if (text == name_of(type)) {
      return {type};
    }
  }
  constexpr std::string_view kIndexed = "cuda:";
  if (text.starts_with(kIndexed)) {
    int index = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + kIndexed.size(), end, index).ptr == end && index >= 0) {
      return {DeviceType::cuda, index};
    }
  }
  throw Error("expected the device cpu, cuda, cuda:N or sim but received '{}'", text);
}

std::string_view name_of(DeviceType type) {
  constexpr std::array<std::string_view, 3> kNames = {"cpu", "cuda", "sim"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string name_of(Device device) {
  const std::string_view type = name_of(device.type);
  return device.index == 0 ? std::string(type) : fmt::format("{}:{}", type, device.index);
}

}  // namespace assay::harness
