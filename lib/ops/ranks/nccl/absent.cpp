// Takes the place of linked.cpp where libtorch has no NCCL.

#include "ops/gpu/require.hpp"
#include "ops/ranks/nccl.hpp"

namespace assay::ops::ranks {
namespace {

[[noreturn]] void refuse_without_nccl() {
  throw Unsupported(gpu::built_with_cuda()
                        ? "there is no NCCL: this build has CUDA but found none beside libtorch"
                        : "there is no NCCL: this is a CPU-only build of libtorch");
}

}  // namespace

int nccl_version() { refuse_without_nccl(); }

UniqueId make_unique_id() { refuse_without_nccl(); }

NcclRanks join_nccl(const UniqueId&, std::span<const Device>, int, int, Timeout) {
  refuse_without_nccl();
}

void enqueue(Collective, std::span<const NcclShare>) { refuse_without_nccl(); }

bool is_capturing(c10::Stream) { refuse_without_nccl(); }

}  // namespace assay::ops::ranks
