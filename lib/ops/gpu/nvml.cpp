#include "ops/gpu/nvml.hpp"

#include <dlfcn.h>

#include <string_view>

namespace assay::ops::gpu::nvml {
namespace {

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

/// Every function of NVML returns 0 on success.
template <class... Args>
bool call_in(void* library, const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library, name));
  return function != nullptr && function(args...) == 0;
}

template <class... Args>
bool call(const char* name, Args... args) {
  static void* const library = [] {
    void* loaded = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    return loaded != nullptr && call_in(loaded, "nvmlInit_v2") ? loaded : nullptr;
  }();
  return library != nullptr && call_in(library, name, args...);
}

/// NVML numbers the GPUs in its own order and ignores CUDA_VISIBLE_DEVICES, so go by the UUID.
std::string uuid_text(const GpuInfo& device_info) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (size_t i = 0; i < device_info.uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) {
      text += '-';
    }
    text += kDigits[device_info.uuid[i] / 16];
    text += kDigits[device_info.uuid[i] % 16];
  }
  return text;
}

}  // namespace

std::optional<int> utilization(const GpuInfo& device_info) {
  void* handle = nullptr;
  Utilization rates{};
  if (call("nvmlDeviceGetHandleByUUID", uuid_text(device_info).c_str(), &handle) &&
      call("nvmlDeviceGetUtilizationRates", handle, &rates)) {
    return static_cast<int>(rates.gpu);
  }
  return std::nullopt;
}

std::optional<std::string> driver_version() {
  constexpr unsigned kLength = 80;
  std::array<char, kLength> text{};
  if (call("nvmlSystemGetDriverVersion", text.data(), kLength)) {
    return text.data();
  }
  return std::nullopt;
}

}  // namespace assay::ops::gpu::nvml
