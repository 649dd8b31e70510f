#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

namespace assay::stub {

/// What the stub of NCCL is told to do, and what it has seen.
struct StubNccl {
  enum class Fault { none, refuses_collectives, peer_is_silent, peer_is_gone };

  struct Collective {
    const void* data;
    std::size_t count;
    /// The reduction's code, or the root.
    int argument;
    const void* stream;
    int device;
  };

  std::atomic<Fault> fault = Fault::none;
  std::vector<Collective> collectives;
  std::atomic<int> open_groups = 0;
  std::atomic<int> live_communicators = 0;
  std::atomic<int> aborts = 0;
  /// Polls that were answered with "in progress".
  std::atomic<int> vain_polls = 0;
  /// Calls that NCCL's documentation forbids.
  std::atomic<int> misuses = 0;
};

StubNccl& stub_nccl();

}  // namespace assay::stub
