#pragma once

// NCCL without its header, so that the callers compile against any libtorch.

#include <c10/core/Stream.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "ops/ranks/collective.hpp"

namespace assay::ops::ranks {

using UniqueId = std::array<std::byte, 128>;

/// One rank's NCCL communicator. Any thread may call it. A call that fails inside NCCL, or that
/// outlasts the time-out, aborts it.
class NcclRank {
 public:
  NcclRank(Device device, int size) : device_(device), size_(size) {}
  virtual ~NcclRank() = default;

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] int size() const { return size_; }

  /// Waits for the stream, and throws instead when a peer is lost or the time-out has passed.
  virtual void await(c10::Stream stream) = 0;

  /// Ends the kernels that wait for a peer. A call in flight on another thread fails first.
  virtual void abort() = 0;
  virtual bool is_aborted() = 0;

  /// Starts the destructor's work. A rank may wait there for its peers, so one thread that
  /// destroys several calls this on all of them first.
  virtual void begin_leaving() = 0;

  /// The code of a reduction that sums `scalar` times each f32 element.
  virtual int create_premul_sum(float scalar) = 0;
  virtual bool has_premul_sum(int op) = 0;
  virtual void destroy_premul_sum(int op) = 0;

 private:
  Device device_;
  int size_;
};

using NcclRanks = std::vector<std::unique_ptr<NcclRank>>;

/// Ranks that joined together. They leave together too, as NCCL may make each wait for the rest.
class JoinedRanks {
 public:
  explicit JoinedRanks(NcclRanks ranks) : ranks_(std::move(ranks)) {}
  JoinedRanks(const JoinedRanks&) = delete;
  JoinedRanks& operator=(const JoinedRanks&) = delete;

  ~JoinedRanks() {
    for (const auto& rank : ranks_) {
      if (!any_is_aborted()) {
        rank->begin_leaving();
      }
    }
    // An aborted rank would never come to meet the others.
    if (any_is_aborted()) {
      std::ranges::for_each(ranks_, &NcclRank::abort);
    }
  }

  [[nodiscard]] const NcclRanks& ranks() const { return ranks_; }

 private:
  [[nodiscard]] bool any_is_aborted() const {
    return std::ranges::any_of(ranks_, &NcclRank::is_aborted);
  }

  NcclRanks ranks_;
};

/// One rank's part in a collective.
struct NcclShare {
  NcclRank* rank;
  c10::Stream stream;
  std::vector<Tensor> tensors;
};

/// These throw Unsupported in a build without NCCL. Only the first works without a GPU.
int nccl_version();
UniqueId make_unique_id();

/// Joins a group of `size` with one rank on each device, numbered from `first_rank`.
NcclRanks join_nccl(const UniqueId& id, std::span<const Device> devices, int first_rank, int size,
                    Timeout timeout);

/// Queues a collective on contiguous tensors, all in one NCCL group.
void enqueue(Collective collective, std::span<const NcclShare> shares);

/// Whether work on the stream is being recorded in a graph.
bool is_capturing(c10::Stream stream);

}  // namespace assay::ops::ranks
