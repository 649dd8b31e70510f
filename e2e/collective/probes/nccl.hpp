#pragma once

// The NCCL functions of the C ABI, as the worker calls them.

#include <array>
#include <string_view>

#include "e2e/collective/probes/placed_share.hpp"
#include "harness/c_worker/group.hpp"

namespace assay::property::collective {

using UniqueId = std::array<std::uint8_t, 128>;

/// A communicator for each of the first `size` GPUs, or for the worker's own if that is 1.
harness::Owned<AssayComms> init_nccl_group(const harness::Tensors& tensors, int size);

harness::Owned<AssayRankComm> split_nccl_rank(const harness::Library& library, AssayComms group,
                                              int rank);

/// Calls `nccl_init_rank` on the worker's device.
harness::Owned<AssayRankComm> init_nccl_rank(const harness::Tensors& tensors, int rank, int size,
                                             const UniqueId& id);

/// The same, for good, with an id that rank 0 sends through the communicator.
AssayRankComm join_nccl_rank(const harness::Tensors& tensors, AssayCommunicator communicator,
                             const harness::Membership& membership);

/// These return when the tensors hold the results.
void call_nccl_rank(AssayRankComm rank, const Call& call, const PlacedShare& share);
void call_nccl_in_process(const harness::Tensors& tensors, const Call& call,
                          harness::Outcome& outcome);

/// Tries the rules of that name, and adds each that does not hold to the outcome's damage.
void probe_nccl_rules(const harness::Tensors& tensors, std::string_view name,
                      harness::Outcome& outcome);

}  // namespace assay::property::collective
