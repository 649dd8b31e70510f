#include "ops/gpu/backend.hpp"

// First, because the members of CUDAGraph depend on CUDA_VERSION.
#include <cuda.h>
// The rest.
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <algorithm>
#include <cstring>

#include "ops/errors.hpp"

namespace at::cuda {
/// Null in a libtorch that lacks it, such as 2.11. Its header would need those of cuBLAS.
[[gnu::weak]] TORCH_CUDA_CPP_API void clearCublasWorkspacesForStream(cudaStream_t stream);
}  // namespace at::cuda

namespace assay::ops::gpu {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const c10::Error&) {
    return false;
  }
}

/// libtorch cleans up after a failed capture only in part, and how much depends on its version.
/// This does the rest. It is a template so that it can ask which members the version has.
template <class Graph = at::cuda::CUDAGraph, class HostAllocator = at::HostAllocator>
class RecoveringGraph : public Graph {
 public:
  RecoveringGraph() = default;
  RecoveringGraph(const RecoveringGraph&) = delete;
  RecoveringGraph& operator=(const RecoveringGraph&) = delete;

  /// Not sooner: a pool that has lost its last graph cannot be used for another attempt.
  ~RecoveringGraph() {
    if (holds_device_pool_) {
      succeeds([&] { allocator::releasePool(this->capture_dev_, this->mempool_id_); });
    }
    if constexpr (kHostHasPools) {
      if (holds_host_pool_) {
        succeeds([&] { host_allocator()->release_pool(this->mempool_id_); });
      }
    }
  }

  /// `began` is whether capture_begin succeeded.
  void recover(bool began) {
    (void)cudaGetLastError();
    // Until this flag is cleared, every random op on the device fails.
    for (const auto& [generator, increment] : this->captured_generator_states_) {
      if constexpr (requires { generator->capturing_; }) {
        generator->capturing_ = false;
      }
    }
    if constexpr (requires { this->capturing_to_pool_; }) {
      if (this->capturing_to_pool_ || this->allocated_pool_) {
        return;  // This version's destructor ends and releases the pools itself.
      }
    }
    if (!this->capture_ended_ && this->capture_dev_ != Graph::UNDEFINED_DEVICE) {
      stop_allocating_to_pools(began);
    }
  }

 private:
  static constexpr bool kHostHasPools =
      requires(HostAllocator& host) { host.end_allocate_to_pool(c10::MempoolId_t()); };

  static HostAllocator* host_allocator() { return at::getHostAllocator(at::kCUDA); }

  /// Otherwise the allocators keep a pointer to this graph, and never give memory back.
  void stop_allocating_to_pools(bool began) {
    holds_device_pool_ =
        succeeds([&] { allocator::endAllocateToPool(this->capture_dev_, this->mempool_id_); }) ||
        began;
    if constexpr (kHostHasPools) {
      holds_host_pool_ =
          succeeds([&] { host_allocator()->end_allocate_to_pool(this->mempool_id_); }) || began;
    }
  }

  bool holds_device_pool_ = false;
  bool holds_host_pool_ = false;
};

cudaStreamCaptureMode cuda_mode(CaptureMode mode) {
  if (mode == CaptureMode::global) {
    return cudaStreamCaptureModeGlobal;
  }
  return mode == CaptureMode::relaxed ? cudaStreamCaptureModeRelaxed
                                      : cudaStreamCaptureModeThreadLocal;
}

/// cuBLAS keeps a workspace for each stream, which a capture takes from its own pool. The next
/// graph must not inherit it, because resetting this one frees it.
void release_blas_workspace() {
  if (at::cuda::clearCublasWorkspacesForStream != nullptr) {
    at::cuda::clearCublasWorkspacesForStream(c10::cuda::getCurrentCUDAStream());
  }
}

class CudaRecording : public Recording {
 public:
  void begin(PoolId pool, CaptureMode mode) override {
    try {
      graph_.capture_begin(pool, cuda_mode(mode));
    } catch (const std::exception& error) {
      graph_.recover(/*began=*/false);
      // libtorch words this as a failed assertion of its own.
      require(std::strstr(error.what(), "use_count > 0") == nullptr,
              "expected a new pool, or a pool that a graph still uses, but received (", pool.first,
              ", ", pool.second, ")");
      throw;
    }
  }

  void end() override {
    try {
      graph_.capture_end();
    } catch (...) {
      graph_.recover(/*began=*/true);
      release_blas_workspace();
      throw;
    }
    release_blas_workspace();
  }

  void replay() override { graph_.replay(); }
  PoolId pool() override { return graph_.pool(); }

 private:
  RecoveringGraph<> graph_;
};

}  // namespace

GpuInfo describe_gpu(c10::Device device) {
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, device.index()));
  GpuInfo device_info{properties.name, properties.major, properties.minor,
                      properties.totalGlobalMem};
  std::ranges::copy(properties.uuid.bytes, device_info.uuid.begin());
  return device_info;
}

uint64_t free_bytes(c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  size_t free = 0;
  size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

std::optional<int> runtime_version() {
  int version = 0;
  // Some runtimes answer only when there is a driver.
  return cudaRuntimeGetVersion(&version) == cudaSuccess ? version : CUDART_VERSION;
}

PoolId new_pool() { return at::cuda::graph_pool_handle(); }

c10::Stream new_private_stream(c10::Device device) {
  const c10::cuda::CUDAGuard guard(device);
  cudaStream_t stream = nullptr;
  C10_CUDA_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return c10::cuda::getStreamFromExternal(stream, device.index());
}

std::unique_ptr<Recording> new_recording() { return std::make_unique<CudaRecording>(); }

}  // namespace assay::ops::gpu
