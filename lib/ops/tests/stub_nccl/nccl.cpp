// Stands in for NCCL's non-blocking communicators. It keeps NCCL's rules on the order of calls,
// and moves no data.

#include <nccl.h>

#include <cstring>
#include <memory>
#include <mutex>

#include "stub.hpp"

struct ncclComm {
  int device = 0;
  /// How many ranks of the group have not been finalized.
  std::shared_ptr<int> staying;
  /// An operation is in progress until it has been polled this often.
  int polls_left = 0;
  bool is_finalized = false;
};

namespace assay::stub {

StubNccl& stub_nccl() {
  static StubNccl state;
  return state;
}

}  // namespace assay::stub

namespace {

using assay::stub::stub_nccl;
using Fault = assay::stub::StubNccl::Fault;

thread_local std::vector<ncclComm_t> grouped;

int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

void forbid(bool misuse) { stub_nccl().misuses += misuse ? 1 : 0; }

ncclResult_t begin_operation(ncclComm_t comm) {
  comm->polls_left = 2;
  return ncclInProgress;
}

ncclResult_t queue(const void* data, size_t count, int argument, ncclComm_t comm,
                   cudaStream_t stream) {
  static std::mutex mutex;
  forbid(comm->polls_left > 0 || comm->device != current_device() || stub_nccl().open_groups == 0);
  if (stub_nccl().fault == Fault::refuses_collectives) {
    return ncclInvalidArgument;
  }
  grouped.push_back(comm);
  const std::scoped_lock lock(mutex);
  stub_nccl().collectives.push_back({data, count, argument, stream, comm->device});
  return ncclSuccess;
}

ncclResult_t release(ncclComm_t comm) {
  // As NCCL may.
  cudaSetDevice(comm->device);
  delete comm;
  --stub_nccl().live_communicators;
  return ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::memset(id, 1, sizeof(*id));
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++stub_nccl().open_groups;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  --stub_nccl().open_groups;
  ncclResult_t result = ncclSuccess;
  for (auto* const comm : grouped) {
    result = begin_operation(comm);
  }
  grouped.clear();
  return result;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  forbid(config->blocking != 0 || id.internal[0] != 1);
  ++stub_nccl().live_communicators;
  // The tests join a group's ranks in order, on one thread.
  thread_local std::shared_ptr<int> staying;
  if (rank == 0) {
    staying = std::make_shared<int>(size);
  }
  *comm = new ncclComm{current_device(), staying};
  return begin_operation(*comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  // Finalizing may wait for the peers, so on one thread this wait would never end.
  forbid(comm->is_finalized && *comm->staying > 0);
  if (stub_nccl().fault == Fault::peer_is_gone) {
    *state = ncclRemoteError;
  } else if (comm->polls_left == 0) {
    *state = ncclSuccess;
  } else {
    *state = ncclInProgress;
    comm->polls_left -= stub_nccl().fault == Fault::peer_is_silent ? 0 : 1;
    ++stub_nccl().vain_polls;
  }
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void*, void* data, size_t count, ncclDataType_t, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  return queue(data, count, op, comm, stream);
}

ncclResult_t ncclBroadcast(const void*, void* data, size_t count, ncclDataType_t, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return queue(data, count, root, comm, stream);
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* op, void*, ncclDataType_t, ncclScalarResidence_t,
                                      ncclComm_t comm) {
  static std::atomic<int> next_code = 1000;
  forbid(comm->polls_left > 0);
  *op = static_cast<ncclRedOp_t>(next_code++);
  return ncclSuccess;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t, ncclComm_t) { return ncclSuccess; }

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  forbid(comm->polls_left > 0);
  comm->is_finalized = true;
  --*comm->staying;
  return begin_operation(comm);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  forbid(comm->polls_left > 0 || !comm->is_finalized);
  return release(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  ++stub_nccl().aborts;
  return release(comm);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
