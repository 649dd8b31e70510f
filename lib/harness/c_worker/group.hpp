#pragma once

// How a subject's worker becomes one rank of a group.

#include <optional>
#include <string>

#include "harness/c_worker/tensors.hpp"
#include "harness/process/subject.hpp"

namespace assay::harness {

/// A worker's place in a group, which the driver sends with a request.
struct Membership {
  /// As `communicator_create` takes it. It serves for one group only.
  std::string rendezvous;
  int rank = 0;
  int size = 1;
  double timeout_seconds = 0;
};

/// The time-out for ranks whose workers are given `worker_timeout`: an error must come in time.
inline double rank_timeout_seconds(Seconds worker_timeout) { return worker_timeout.count() / 2; }

void add_membership(Json& request, const Membership& membership);
Membership membership_in(const Field& request);

/// Waits for the other ranks. The communicator is for the worker's device. Throws a Refusal.
Owned<AssayCommunicator> join_group(const Tensors& tensors, const Membership& membership);

/// Makes NCCL listen on loopback only. It must come before the process's first use of NCCL.
void keep_nccl_on_loopback();

/// The number of GPUs that the subject sees; 0 if it cannot say.
int count_gpus(Subject& subject);

/// The worker's side of `count_gpus`. Empty for another request.
std::optional<Outcome> answer_group_request(const Tensors& tensors, const Field& request);

}  // namespace assay::harness
