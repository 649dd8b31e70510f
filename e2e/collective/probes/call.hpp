#pragma once

// One collective, as the driver asks a worker for it.

#include <cstdint>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/support/field.hpp"

namespace assay::property::collective {

/// The first five are the C ABI's codes.
enum class Operation : std::uint8_t { sum, prod, max, min, avg, weighted_sum, broadcast };

/// Which functions carry a call.
enum class Route : std::uint8_t {
  communicator,
  /// `nccl_init_rank` in each worker.
  nccl_rank,
  /// `nccl_init` in one worker, which then stands for all ranks.
  nccl_group,
  /// The same, split into ranks with a thread each.
  nccl_split,
};

constexpr bool is_in_one_process(Route route) {
  return route == Route::nccl_group || route == Route::nccl_split;
}

/// What one rank brings.
struct Share {
  harness::Operands tensors;
  double weight = 1;
};

struct Call {
  Route route;
  Operation operation;
  int root = 0;
  /// For NCCL: on a stream of its own instead of the null one.
  bool side_stream = false;
  /// Of the ranks that the worker stands for. Its outputs are their tensors, in this order.
  std::vector<Share> shares;
};

harness::Json request_for(const Call& call);
Call call_in(const harness::Field& request);

}  // namespace assay::property::collective
