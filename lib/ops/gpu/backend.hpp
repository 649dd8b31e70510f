#pragma once

// The little that needs CUDA's headers. CMake picks cuda/backend.cpp or absent/backend.cpp.

#include <c10/core/Stream.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace assay::ops::gpu {

struct GpuInfo {
  std::string name;
  int major;
  int minor;
  uint64_t total_bytes;
  std::array<unsigned char, 16> uuid;
};

/// Makes no context on the device.
GpuInfo describe_gpu(c10::Device device);

/// For the whole device, as the driver sees it.
uint64_t free_bytes(c10::Device device);

/// 1000 * major + 10 * minor. Empty in a CPU-only build.
std::optional<int> runtime_version();

using PoolId = std::pair<uint64_t, uint64_t>;

/// (0, 0) in a CPU-only build.
PoolId new_pool();

/// A stream from outside libtorch's pool, so that no caller holds it. It is never destroyed.
c10::Stream new_private_stream(c10::Device device);

enum class CaptureMode { global, thread_local_only, relaxed };

/// One capture of the current stream. A `begin` or `end` that throws leaves libtorch's allocators
/// and random generator usable.
class Recording {
 public:
  virtual ~Recording() = default;

  virtual void begin(PoolId pool, CaptureMode mode) = 0;
  virtual void end() = 0;
  virtual void replay() = 0;
  virtual PoolId pool() = 0;
};

std::unique_ptr<Recording> new_recording();

}  // namespace assay::ops::gpu
