#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>
#include <vector>

#include "perf/workloads/filled.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

/// A copy between the host and the device. Only with pinned memory can it be asynchronous.
class Transfer : public Workload {
 public:
  Transfer(const Tensors& tensors, const Field& description)
      : device_(device_of(tensors)),
        pinned_(description["pinned"].json().get<bool>()),
        value_(description["value"].real()),
        source_(zeros({description["elements"].integer()})),
        destination_(zeros(source_.shape(), source_.dtype(), device_)) {
    if (pinned_) {
      if (device_.type != assay::DeviceType::cuda) {
        throw Refusal("skipped: only CUDA has pinned memory");
      }
      source_ = source_.pin_memory();
    }
    if (!description["upload"].json().get<bool>()) {
      std::swap(source_, destination_);
    }
    source_.fill_(value_);
  }

  void repeat(std::string_view /*side*/, std::int64_t count) override {
    for (; count > 0; --count) {
      destination_.copy_(source_, /*non_blocking=*/pinned_);
    }
  }

  /// The number that arrives.
  double digest(std::string_view side) override {
    repeat(side, 1);
    if (pinned_) {
      cuda_synchronize(device_.index);
    }
    return checked_filling({destination_}, value_, "the copy");
  }

 private:
  assay::Device device_;
  bool pinned_;
  double value_;
  Tensor source_;
  Tensor destination_;
};

/// The mean over all of the host's GPUs, which unlike a sum stays finite however often it is taken.
/// It is queued on the current streams, and no rank can finish before all have taken part. So the
/// events on the subject's device time the whole collective.
class AllReduce : public Workload {
 public:
  explicit AllReduce(const Field& description) : gpus_(cuda_device_count()) {
    if (gpus_.size() < 2) {
      throw Refusal(fmt::format("skipped: needs two GPUs, and the host has {}", gpus_.size()));
    }
    std::iota(gpus_.begin(), gpus_.end(), 0);
    for (const int gpu : gpus_) {
      shares_.push_back(full({description["elements"].integer()}, gpu + 1, assay::DType::f32,
                             assay::Device::cuda(gpu)));
      streams_.push_back(Stream::current(gpu));
    }
    comms_ = nccl_init(gpus_);
  }

  void repeat(std::string_view /*side*/, std::int64_t count) override {
    for (; count > 0; --count) {
      nccl_all_reduce(comms_, shares_, streams_, Reduction::avg);
    }
  }

  /// The mean of 1, 2, ... up to the number of GPUs.
  double digest(std::string_view side) override {
    repeat(side, 1);
    return checked_filling(shares_, static_cast<double>(gpus_.size() + 1) / 2, "every GPU's share");
  }

 private:
  std::vector<int> gpus_;
  std::vector<Tensor> shares_;
  std::vector<Stream> streams_;
  Comms comms_;
};

}  // namespace

std::unique_ptr<Workload> make_device_workload(const Tensors& tensors, const Field& description) {
  if (description["kind"].text() == "transfer") {
    return std::make_unique<Transfer>(tensors, description);
  }
  return std::make_unique<AllReduce>(description);
}

}  // namespace assay::perf
