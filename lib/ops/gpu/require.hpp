#pragma once

// Refuses a call that needs a GPU, and says what is missing.

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "ops/types.hpp"

namespace assay::ops::gpu {

bool built_with_cuda();

/// Throws Unsupported, which says whether the build lacks CUDA or the machine a GPU.
[[noreturn]] void refuse_without_gpu();

/// Refuses in a CPU-only build, and on a machine without a GPU. Starts nothing.
void require_gpu();

/// The same, then checks the index and starts libtorch's CUDA allocator. `name` is the argument's.
Device cuda_device(int64_t index, const char* name = "device_index");

/// This thread's, with the same checks.
Device current_device();

/// libtorch's current device and streams, for CUDA. Only after `require_gpu`.
const c10::impl::DeviceGuardImplInterface& cuda();

}  // namespace assay::ops::gpu
