#include "harness/tensor/device.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>
#include <set>

#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

/// In the order of DeviceType.
constexpr std::array<std::string_view, 3> kDeviceNames = {"cpu", "cuda", "sim"};

/// A copy that lasts, so that a Device stays a plain value.
std::string_view interned(std::string_view name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return *names.emplace(name).first;
}

}  // namespace

Device parse_device(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const auto* known = std::ranges::find(kDeviceNames, name);
  Device device{static_cast<DeviceType>(known - kDeviceNames.begin())};
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  bool is_valid = !name.empty() && std::ranges::all_of(name, is_plain);
  if (name != text) {
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data() + name.size() + 1, end, device.index);
    is_valid = is_valid && read.ec == std::errc() && read.ptr == end && device.index >= 0 &&
               (device.type == DeviceType::cuda || device.type == DeviceType::other);
  }
  if (!is_valid) {
    throw Error("expected a device such as cpu, cuda, cuda:N or sim but received '{}'", text);
  }
  device.own_name = device.type == DeviceType::other ? interned(name) : "";
  return device;
}

std::string_view type_name(Device device) {
  return device.type == DeviceType::other ? device.own_name
                                          : kDeviceNames.at(static_cast<std::size_t>(device.type));
}

std::string name_of(Device device) {
  const std::string_view type = type_name(device);
  return device.index == 0 ? std::string(type) : fmt::format("{}:{}", type, device.index);
}

}  // namespace assay::harness
