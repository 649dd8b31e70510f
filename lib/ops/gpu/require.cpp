#include "ops/gpu/require.hpp"

#include "ops/abi/codes.hpp"
#include "ops/checks.hpp"

namespace assay::ops::gpu {

void require_gpu() {
  if (device_count(at::kCUDA) == 0) {
    throw Unsupported(at::detail::getCUDAHooks().isBuilt()
                          ? "there is no CUDA device: this build has CUDA but found no GPU"
                          : "there is no CUDA device: this is a CPU-only build of libtorch");
  }
}

Device cuda_device(int64_t index, const char* name) {
  require(index >= 0, "expected ", name, " to be at least 0 but received ", index);
  require_gpu();
  check_between(index, 0, device_count(at::kCUDA) - 1, name);
  at::globalContext().lazyInitDevice(at::kCUDA);
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

}  // namespace assay::ops::gpu
