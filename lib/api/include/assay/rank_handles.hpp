#pragma once

/// The handles through which ranks exchange tensors. assay/ranks.hpp has more of their functions.

#include <assay/tensor.hpp>

namespace assay::inline ASSAY_API_MODE {

/// One rank's membership of a group, over Gloo on the CPU and NCCL on CUDA.
using Communicator = Shared<AssayCommunicator, &Api::communicator_free>;

/// NCCL communicators for several GPUs of this process.
using Comms = Shared<AssayComms, &Api::nccl_destroy>;

/// One rank's NCCL communicator.
using RankComm = Shared<AssayRankComm, &Api::nccl_destroy_rank>;

}  // namespace assay::inline ASSAY_API_MODE
