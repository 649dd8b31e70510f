#include "ops/gpu/backend.hpp"

#include "ops/gpu/require.hpp"

namespace assay::ops::gpu {

GpuInfo describe_gpu(c10::Device /*device*/) { refuse_without_gpu(); }

uint64_t free_bytes(c10::Device /*device*/) { refuse_without_gpu(); }

std::optional<int> runtime_version() { return std::nullopt; }

PoolId new_pool() { return {0, 0}; }

c10::Stream new_private_stream(c10::Device /*device*/) { refuse_without_gpu(); }

std::unique_ptr<Recording> new_recording() { refuse_without_gpu(); }

}  // namespace assay::ops::gpu
