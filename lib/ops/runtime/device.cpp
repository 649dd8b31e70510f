#include <ATen/Parallel.h>

#include <string_view>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace assay::ops {

Tensor to_device(const Tensor& t, Device device) { return t.to(device); }

Tensor to_device_async(const Tensor& t, Device device) {
  return t.to(device, t.scalar_type(), /*non_blocking=*/true);
}

bool malloc_trim() {
#ifdef __GLIBC__
  return ::malloc_trim(0) == 1;
#else
  return false;
#endif
}

void set_num_threads(int64_t threads) {
  // OpenMP ends the process when it cannot start a thread.
  constexpr int64_t kMostThreads = 1024;
  check_between(threads, 1, kMostThreads, "threads");
  at::set_num_threads(static_cast<int>(threads));
}

void set_workarounds(bool enable) {
  workarounds::switched_on.store(enable, std::memory_order_relaxed);
}

void set_cudnn_benchmark(bool enable) { at::globalContext().setBenchmarkCuDNN(enable); }

void set_tf32(bool enable) {
  at::globalContext().setAllowTF32CuBLAS(enable);
  at::globalContext().setAllowTF32CuDNN(enable);
}

void set_reduced_precision_sums(bool enable) {
  at::globalContext().setAllowFP16ReductionCuBLAS(enable);
  at::globalContext().setAllowBF16ReductionCuBLAS(enable);
}

void set_deterministic(bool enable) {
  at::globalContext().setDeterministicAlgorithms(enable, /*warn_only=*/false);
}

void set_attention_backend(const char* name) {
  const auto allows = [&](std::string_view backend) {
    return backend == name || std::string_view("any") == name;
  };
  require(allows("math") || allows("flash") || allows("efficient") || allows("cudnn"),
          "expected name to be math, flash, efficient, cudnn or any but received ", name);
  at::Context& context = at::globalContext();
  context.setSDPUseMath(allows("math"));
  context.setSDPUseFlash(allows("flash"));
  context.setSDPUseMemEfficient(allows("efficient"));
  context.setSDPUseCuDNN(allows("cudnn"));
  // Left on, CUDA's search ends at this one with an error that does not say what is wrong.
  context.setSDPUseOverrideable(allows("any"));
}

}  // namespace assay::ops
