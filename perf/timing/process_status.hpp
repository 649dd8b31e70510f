#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

namespace assay::perf {

/// A size in /proc/<process>/status, such as "VmHWM:". 0 for a process that has ended.
inline std::int64_t status_bytes(const std::string& process, std::string_view label) {
  std::ifstream status("/proc/" + process + "/status");
  for (std::string word; status >> word;) {
    if (std::int64_t kibibytes = 0; word == label && status >> kibibytes) {
      return 1024 * kibibytes;
    }
  }
  return 0;
}

}  // namespace assay::perf
