#include <ATen/Version.h>
#include <dlfcn.h>
#include <torch/version.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "ops/abi/codes.hpp"
#include "ops/checks/dtypes.hpp"
#include "ops/declarations.hpp"
#include "ops/errors.hpp"
#include "ops/gpu/backend.hpp"
#include "ops/gpu/nvml.hpp"

namespace assay::ops {
namespace {

using Json = nlohmann::json;

/// For cuDNN from 9 on, and NCCL: 10000 * major + 100 * minor + patch.
std::string dotted(int64_t version) {
  return c10::str(version / 10000, '.', version / 100 % 100, '.', version % 100);
}

Json cpu_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (const size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return nullptr;
}

Json cuda_version() {
  const std::optional<int> version = gpu::runtime_version();
  return version ? Json(c10::str(*version / 1000, '.', *version % 1000 / 10)) : Json();
}

Json cudnn_version() {
  const auto& hooks = at::detail::getCUDAHooks();
  return hooks.hasCuDNN() ? Json(dotted(hooks.versionRuntimeCuDNN())) : Json();
}

/// Of the NCCL that is loaded, which libtorch may have brought even if this build lacks its header.
Json nccl_version() {
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "ncclGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == 0 ? Json(dotted(version)) : Json();
}

Json driver_version() {
  const auto version = device_count(at::kCUDA) > 0 ? gpu::nvml::driver_version() : std::nullopt;
  return version ? Json(*version) : Json();
}

Json gpus() {
  Json list = Json::array();
  for (int index = 0; index < device_count(at::kCUDA); ++index) {
    const gpu::GpuInfo device_info =
        gpu::describe_gpu({at::kCUDA, static_cast<at::DeviceIndex>(index)});
    list.push_back({{"name", device_info.name},
                    {"capability", c10::str(device_info.major, '.', device_info.minor)},
                    {"bytes", device_info.total_bytes}});
  }
  return list;
}

Json dtype_names() {
  Json names = Json::array();
  for (const ScalarType dtype : kDtypes) {
    names.push_back(dtype_name(dtype));
  }
  return names;
}

std::string describe_build() {
  const Json info = {{"libtorch", c10::str(TORCH_VERSION_MAJOR, '.', TORCH_VERSION_MINOR, '.',
                                           TORCH_VERSION_PATCH)},
                     {"cpu", cpu_model()},
                     {"cpu_capability", at::get_cpu_capability()},
                     {"cuda", cuda_version()},
                     {"cudnn", cudnn_version()},
                     {"nccl", nccl_version()},
                     {"driver", driver_version()},
                     {"gpus", gpus()},
                     {"dtypes", dtype_names()}};
  return info.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

const char* build_info() {
  static const std::string info = describe_build();
  return info.c_str();
}

}  // namespace assay::ops
