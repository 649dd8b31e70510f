#pragma once

#include <filesystem>
#include <string>

#include "harness/device.hpp"

namespace assay::harness {

/// What a subject worker holds, fixed at its launch.
struct SubjectOptions {
  std::filesystem::path library;
  std::string prefix = "assay_";
  Device device;
  /// Switches the library's workarounds off.
  bool raw = false;
};

}  // namespace assay::harness
