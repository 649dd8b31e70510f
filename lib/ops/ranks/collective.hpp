#pragma once

// What the communicator and the NCCL functions share: the description of a call, and its checks.

#include <chrono>
#include <cstdint>

#include "ops/checks/checks.hpp"
#include "ops/checks/destinations.hpp"

namespace assay::ops::ranks {

using Timeout = std::chrono::milliseconds;

/// The C ABI's codes, which are also NCCL's.
enum Reduction : uint8_t { kSum, kProd, kMax, kMin, kAvg };

/// What all ranks do together with their tensors, in place.
struct Collective {
  enum class Kind : uint8_t { all_reduce, broadcast };

  static Collective all_reduce(int64_t op) {
    require(op >= kSum && op <= kAvg,
            "expected op to be 0 (sum), 1 (prod), 2 (max), 3 (min) or 4 (avg) but received ", op);
    return {Kind::all_reduce, static_cast<int>(op)};
  }

  static Collective broadcast(int64_t root, int64_t size) {
    check_between(root, 0, size - 1, "root");
    return {Kind::broadcast, static_cast<int>(root)};
  }

  Kind kind;
  /// The reduction's code, or the root.
  int argument;
};

inline void check_rank_of(int64_t rank, int64_t size, const char* size_name) {
  check_positive(size, size_name);
  check_between(rank, 0, size - 1, "rank");
}

/// One rank's tensors must be on its device, and no two of their elements may share memory.
inline void check_operands(TensorList tensors, Device device) {
  for (int64_t index = 0; index < std::ssize(tensors); ++index) {
    check_device(tensors[index], device, {"tensors", index});
  }
  Destinations destinations;
  destinations.add(tensors, "tensors");
  destinations.check_distinct();
}

}  // namespace assay::ops::ranks
