#include "harness/support/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace assay::harness {
namespace {

/// A virtual machine gives one name to several generations, which the numbers tell apart.
std::string processor() {
  std::ifstream file("/proc/cpuinfo");
  std::map<std::string, std::string> facts;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (const std::size_t colon = line.find(": "); colon != std::string::npos) {
      facts[line.substr(0, line.find('\t'))] = line.substr(colon + 2);
    }
  }
  if (facts.contains("CPU part")) {
    return fmt::format("Arm implementer {} part {}", facts["CPU implementer"], facts["CPU part"]);
  }
  if (!facts.contains("model name")) {
    return "";
  }
  return fmt::format("{} (family {} model {})", facts["model name"], facts["cpu family"],
                     facts["model"]);
}

}  // namespace

std::string hardware_of(const Json& build, Device device) {
  if (device.type != DeviceType::cuda) {
    return processor();
  }
  const Json::json_pointer name(fmt::format("/gpus/{}/name", device.index));
  return build.contains(name) ? Field(build[name]).text() : "";
}

double free_memory() {
  std::ifstream file("/proc/meminfo");
  std::string word;
  while (file >> word && word != "MemAvailable:") {
  }
  double kibibytes = 0;
  file >> kibibytes;
  double limit = 0;
  // Without a limit, it says "max".
  const bool is_limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> limit);
  return is_limited ? std::min(limit, kibibytes * 1024) : kibibytes * 1024;
}

}  // namespace assay::harness
