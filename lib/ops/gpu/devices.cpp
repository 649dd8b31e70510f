// The rows of the family `device` that ask about a device or its memory.

#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>

#include "ops/abi/codes.hpp"
#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/gpu/backend.hpp"
#include "ops/gpu/nvml.hpp"
#include "ops/gpu/require.hpp"
#include "ops/runtime/observer.hpp"

namespace assay::ops {
namespace {

using c10::CachingAllocator::Stat;

constexpr auto kAllBlocks = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

c10::DeviceAllocator& allocator_of(at::DeviceType type) {
  auto* allocator = dynamic_cast<c10::DeviceAllocator*>(c10::GetAllocator(type));
  if (allocator == nullptr) {
    throw Unsupported("the allocator of this device keeps no statistics");
  }
  return *allocator;
}

Stat allocated_on(Device device) {
  return allocator_of(device.type()).getDeviceStats(device.index()).allocated_bytes[kAllBlocks];
}

Stat reserved_on(Device device) {
  return allocator_of(device.type()).getDeviceStats(device.index()).reserved_bytes[kAllBlocks];
}

}  // namespace

bool cuda_is_available() { return device_count(at::kCUDA) > 0; }

int64_t cuda_device_count() { return device_count(at::kCUDA); }

int64_t force_cuda_link() { return device_count(at::kCUDA); }

int64_t get_current_device() { return gpu::built_with_cuda() ? gpu::current_device().index() : 0; }

void set_current_device(int64_t device_index) {
  if (gpu::built_with_cuda()) {
    gpu::cuda().setDevice(gpu::cuda_device(device_index));
  }
}

void device_synchronize(Device device) {
  if (device.is_cpu()) {
    return;
  }
  const AnnouncedWait wait("device_synchronize");
  // libtorch does not restore the current device when the wait fails.
  const c10::DeviceGuard guard(device);
  c10::impl::getDeviceGuardImpl(device.type())->synchronizeDevice(device.index());
}

void cuda_synchronize(int64_t device_index) { device_synchronize(gpu::cuda_device(device_index)); }

void cuda_device_name(int64_t device_index, std::span<char> buf) {
  check_positive(std::ssize(buf), "buf_len");
  const std::string name = gpu::describe_gpu(gpu::cuda_device(device_index)).name;
  buf[name.copy(buf.data(), buf.size() - 1)] = '\0';
}

std::tuple<int64_t, int64_t> cuda_compute_capability(int64_t device_index) {
  const gpu::GpuInfo device_info = gpu::describe_gpu(gpu::cuda_device(device_index));
  return {device_info.major, device_info.minor};
}

int64_t cuda_utilization(int64_t device_index) {
  const auto percent = gpu::nvml::utilization(gpu::describe_gpu(gpu::cuda_device(device_index)));
  if (!percent) {
    throw Unsupported("NVML is absent, or gives no utilization for this device");
  }
  return *percent;
}

std::tuple<uint64_t, uint64_t> cuda_mem_info(int64_t device_index) {
  const Device device = gpu::cuda_device(device_index);
  const uint64_t total = gpu::describe_gpu(device).total_bytes;
  return {total - std::min(total, gpu::free_bytes(device)), total};
}

uint64_t device_allocated_bytes(Device device) {
  return allocated_on(device.is_cuda() ? gpu::cuda_device(device.index()) : device).current;
}

uint64_t cuda_active_bytes(int64_t device_index) {
  return allocated_on(gpu::cuda_device(device_index)).current;
}

uint64_t cuda_peak_active_bytes(int64_t device_index) {
  return allocated_on(gpu::cuda_device(device_index)).peak;
}

uint64_t cuda_alloc_bytes(int64_t device_index) {
  return reserved_on(gpu::cuda_device(device_index)).current;
}

uint64_t cuda_peak_reserved_bytes(int64_t device_index) {
  return reserved_on(gpu::cuda_device(device_index)).peak;
}

void cuda_reset_peak_stats(int64_t device_index) {
  if (gpu::built_with_cuda()) {
    const Device device = gpu::cuda_device(device_index);
    allocator_of(at::kCUDA).resetPeakStats(device.index());
  }
}

void cuda_empty_cache() {
  if (cuda_is_available() && allocator_of(at::kCUDA).initialized()) {
    allocator_of(at::kCUDA).emptyCache();
  }
}

Tensor pin_memory(const Tensor& t) {
  check_device(t, at::kCPU, "t");
  // Starts CUDA: until then, libtorch reports all memory as not pinned.
  gpu::current_device();
  return t.pin_memory();
}

bool is_pinned(const Tensor& t) { return t.is_cpu() && t.is_pinned(); }

}  // namespace assay::ops
