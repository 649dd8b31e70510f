#pragma once

#include <algorithm>
#include <cstring>

#include "harness/tensor/array.hpp"

namespace assay::harness {

/// Fills the bytes with copies of the first `period` of them.
inline void repeat_prefix(Bytes& bytes, std::size_t period) {
  for (std::size_t filled = period; filled > 0 && filled < bytes.size(); filled *= 2) {
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, bytes.size() - filled));
  }
}

}  // namespace assay::harness
