// The device itself: its memory, its one stream, and its health.

#include "sim/device.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <memory>
#include <mutex>
#include <optional>

namespace assay::sim {
namespace {

using c10::CachingDeviceAllocator::DeviceStats;

constexpr size_t kCapacity = size_t{16} << 30;
/// Sizes are counted in whole blocks, as CUDA's allocator counts them.
constexpr size_t kBlockBytes = 512;
/// No process has memory at an address with this bit.
constexpr uintptr_t kDeviceBit = uintptr_t{1} << 54;
/// CUDA's code for a device-side assert.
constexpr int32_t kAssertCode = 710;

void* toggle_device_bit(const void* pointer) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(pointer) ^ kDeviceBit);
}

class Memory final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    check_alive();
    if (bytes == 0) {
      return {nullptr, kDevice};
    }
    const size_t counted = (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    const std::scoped_lock lock(mutex_);
    const size_t available = available_bytes();
    stats_.num_ooms += static_cast<int>(counted > available);
    TORCH_CHECK_WITH(OutOfMemoryError, counted <= available, "sim out of memory: ", bytes,
                     " bytes were asked for, and ", available, " are free");
    auto* block = new Block{c10::GetDefaultCPUAllocator()->allocate(bytes), counted, this};
    for (c10::CachingAllocator::Stat* stat : byte_stats()) {
      stat->increase(counted);
    }
    return {toggle_device_bit(block->host.get()), block, release, kDevice};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(host_address(to), host_address(from), bytes);
  }

  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t /*pool*/) override {}
  void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}

  DeviceStats getDeviceStats(c10::DeviceIndex /*device*/) override {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

  void resetAccumulatedStats(c10::DeviceIndex /*device*/) override {
    const std::scoped_lock lock(mutex_);
    stats_.num_ooms = 0;
    for (c10::CachingAllocator::Stat* stat : byte_stats()) {
      stat->reset_accumulated();
    }
  }

  void resetPeakStats(c10::DeviceIndex /*device*/) override {
    const std::scoped_lock lock(mutex_);
    for (c10::CachingAllocator::Stat* stat : byte_stats()) {
      stat->reset_peak();
    }
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex /*device*/) override {
    const std::scoped_lock lock(mutex_);
    return {available_bytes(), kCapacity};
  }

 private:
  static constexpr auto kAllPools = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

  struct Block {
    c10::DataPtr host;
    size_t counted;
    Memory* owner;
  };

  static void release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    const std::scoped_lock lock(block->owner->mutex_);
    for (c10::CachingAllocator::Stat* stat : block->owner->byte_stats()) {
      stat->decrease(block->counted);
    }
  }

  /// Nothing is cached, so these are always equal.
  std::array<c10::CachingAllocator::Stat*, 3> byte_stats() {
    return {&stats_.allocated_bytes[kAllPools], &stats_.active_bytes[kAllPools],
            &stats_.reserved_bytes[kAllPools]};
  }

  size_t available_bytes() const { return kCapacity - stats_.allocated_bytes[kAllPools].current; }

  std::mutex mutex_;
  DeviceStats stats_;
};

/// Kernels have finished when they return, so a wait only reports a lost device.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kDevice.type(); }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return kDevice; }
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}

  void setDevice(c10::Device device) const override {
    TORCH_CHECK(device.index() <= 0, "expected the device sim:0 but received ", device);
  }

  c10::Device exchangeDevice(c10::Device device) const override {
    setDevice(device);
    return kDevice;
  }

  c10::Stream getStream(c10::Device /*device*/) const override { return stream_; }
  c10::Stream getDefaultStream(c10::Device /*device*/) const override { return stream_; }
  c10::Stream exchangeStream(c10::Stream /*stream*/) const override { return stream_; }
  bool queryStream(const c10::Stream& /*stream*/) const override { return true; }

  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*device*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* /*event*/) const override { return true; }

  void synchronizeEvent(void* /*event*/) const override { check_alive(); }
  void synchronizeStream(const c10::Stream& /*stream*/) const override { check_alive(); }
  void synchronizeDevice(c10::DeviceIndex /*device*/) const override { check_alive(); }

 private:
  c10::Stream stream_{c10::Stream::DEFAULT, kDevice};
};

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }

  /// The CPU's kernels do the drawing, and some of them take no other generator.
  const at::Generator& getDefaultGenerator(c10::DeviceIndex /*device*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
};

std::mutex loss_mutex;
std::optional<std::string> loss_cause;

/// What is registered is never destroyed: tensors may outlive this library's statics.
[[maybe_unused]] const bool kRegistered = [] {
  c10::register_privateuse1_backend("sim");
  c10::SetAllocator(c10::DeviceType::PrivateUse1, allocator());
  c10::impl::registerDeviceGuard(c10::DeviceType::PrivateUse1, new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  return true;
}();

}  // namespace

c10::Allocator* allocator() {
  static auto* const memory = new Memory;
  return memory;
}

void* host_address(const void* device_pointer) {
  return device_pointer == nullptr ? nullptr : toggle_device_bit(device_pointer);
}

void lose_device(const std::string& cause) {
  const std::scoped_lock lock(loss_mutex);
  loss_cause = loss_cause.value_or(cause);
}

void check_alive() {
  const std::scoped_lock lock(loss_mutex);
  if (loss_cause) {
    throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, kAssertCode,
                                "sim error: device-side assert triggered (" + *loss_cause + ")");
  }
}

}  // namespace assay::sim

void assay_sim_lose_device() { assay::sim::lose_device("planted by assay_sim_lose_device"); }
