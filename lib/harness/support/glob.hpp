#pragma once

#include <fnmatch.h>

#include <string>
#include <string_view>

namespace assay::harness {

inline bool matches(const std::string& glob, std::string_view name) {
  return fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace assay::harness
