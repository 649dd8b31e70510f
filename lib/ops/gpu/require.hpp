#pragma once

// Refuses a call that needs a GPU, and says what is missing.

#include "ops/types.hpp"

namespace assay::ops::gpu {

/// Throws Unsupported in a CPU-only build, and on a machine without a GPU. Starts nothing.
void require_gpu();

/// The same, then checks the index and starts libtorch's CUDA allocator. `name` is the argument's.
Device cuda_device(int64_t index, const char* name = "device_index");

}  // namespace assay::ops::gpu
