#include "ops/declarations/device.hpp"

#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <torch/version.h>

#include <string>

#include "ops/checks.hpp"
#include "ops/workarounds/switch.hpp"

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

const char* build_info() {
  static const std::string info =
      c10::str(R"({"libtorch": ")", TORCH_VERSION_MAJOR, '.', TORCH_VERSION_MINOR, '.',
               TORCH_VERSION_PATCH, R"(", "cpu_capability": ")", at::get_cpu_capability(), R"("})");
  return info.c_str();
}

}  // namespace assay::ops
