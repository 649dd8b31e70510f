#pragma once

#include <optional>

namespace assay::harness {

/// This process's place among those that a launcher such as torchrun has started.
struct Launch {
  int rank;
  int size;
  /// Among those on this host.
  int local_rank;
};

/// Empty unless RANK and WORLD_SIZE are set. Throws an Error if they make no sense.
std::optional<Launch> launch_in_environment();

}  // namespace assay::harness
