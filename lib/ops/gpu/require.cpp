#include "ops/gpu/require.hpp"

#include "ops/abi/codes.hpp"
#include "ops/checks/checks.hpp"

namespace assay::ops::gpu {

bool built_with_cuda() { return at::detail::getCUDAHooks().isBuilt(); }

void refuse_without_gpu() {
  throw Unsupported(built_with_cuda()
                        ? "there is no CUDA device: this build has CUDA but found no GPU"
                        : "there is no CUDA device: this is a CPU-only build of libtorch");
}

void require_gpu() {
  if (device_count(at::kCUDA) == 0) {
    refuse_without_gpu();
  }
}

Device cuda_device(int64_t index, const char* name) {
  require(index >= 0, "expected ", name, " to be at least 0 but received ", index);
  require_gpu();
  check_between(index, 0, device_count(at::kCUDA) - 1, name);
  at::globalContext().lazyInitDevice(at::kCUDA);
  return {at::kCUDA, static_cast<at::DeviceIndex>(index)};
}

Device current_device() {
  require_gpu();
  return cuda_device(cuda().getDevice().index());
}

const c10::impl::DeviceGuardImplInterface& cuda() {
  return *c10::impl::getDeviceGuardImpl(at::kCUDA);
}

}  // namespace assay::ops::gpu
