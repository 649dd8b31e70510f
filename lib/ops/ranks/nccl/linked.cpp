// Every communicator is a non-blocking one. NCCL then never holds a thread, not even to connect to
// a dead peer, so the time-out and an abort from another thread are ours to act on.

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <nccl.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <set>
#include <thread>

#include "ops/ranks/nccl.hpp"

namespace assay::ops::ranks {
namespace {

static_assert(int{kSum} == ncclSum && int{kProd} == ncclProd && int{kMax} == ncclMax &&
              int{kMin} == ncclMin && int{kAvg} == ncclAvg);

/// Before 2.29.7, NCCL's PreMulSum on a lone rank rounds each block's share of the elements down,
/// and leaves the last few unscaled. It is right for multiples of this many f32, and for fewer.
constexpr size_t kLoneRankBlock = 4096;

bool is_error(ncclResult_t result) { return result != ncclSuccess && result != ncclInProgress; }

void check(ncclResult_t result, const char* step) {
  if (is_error(result)) {
    throw std::runtime_error(
        c10::str(step, " failed: ", ncclGetErrorString(result), ": ", ncclGetLastError(nullptr)));
  }
}

/// Makes the calls as one NCCL group, which is closed on every path.
template <class Calls>
void in_group(const Calls& calls) {
  check(ncclGroupStart(), "ncclGroupStart");
  try {
    calls();
  } catch (...) {
    ncclGroupEnd();
    throw;
  }
  check(ncclGroupEnd(), "ncclGroupEnd");
}

ncclDataType_t nccl_dtype(ScalarType dtype) {
  switch (dtype) {
    case at::kHalf:
      return ncclFloat16;
    case at::kBFloat16:
      return ncclBfloat16;
    case at::kFloat:
      return ncclFloat32;
    case at::kDouble:
      return ncclFloat64;
    case at::kInt:
      return ncclInt32;
    case at::kLong:
      return ncclInt64;
    default:
      refuse("expected a dtype of the C ABI but received ", dtype);
  }
}

class LinkedRank final : public NcclRank {
 public:
  LinkedRank(Device device, int size, Timeout timeout)
      : NcclRank(device, size), timeout_(timeout) {}

  /// ncclCommDestroy alone would wait for ever for a kernel whose peer is dead.
  ~LinkedRank() override {
    begin_leaving();
    when_settled_or_abort([&] { ncclCommDestroy(std::exchange(comm_, nullptr)); });
  }

  void begin_leaving() override {
    if (!std::exchange(is_leaving_, true)) {
      when_settled_or_abort([&] { check(ncclCommFinalize(comm_), "ncclCommFinalize"); });
    }
  }

  void await(c10::Stream stream) override {
    const auto lock = claim();
    try {
      poll([&] { return is_ready() && stream.query(); });
    } catch (...) {
      abort_now();
      throw;
    }
  }

  void abort() override {
    abort_wanted_ = true;
    const std::scoped_lock lock(mutex_);
    abort_now();
  }

  bool is_aborted() override {
    const std::scoped_lock lock(mutex_);
    return comm_ == nullptr;
  }

  int create_premul_sum(float scalar) override {
    const auto lock = claim();
    ncclRedOp_t op{};
    check(ncclRedOpCreatePreMulSum(&op, &scalar, ncclFloat32, ncclScalarHostImmediate, comm_),
          "ncclRedOpCreatePreMulSum");
    premul_sums_.insert(op);
    return op;
  }

  bool has_premul_sum(int op) override {
    const std::scoped_lock lock(mutex_);
    return premul_sums_.contains(op);
  }

  void destroy_premul_sum(int op) override {
    const std::scoped_lock lock(mutex_);
    require(premul_sums_.erase(op) == 1, "expected op to be a premulsum code of c but received ",
            op);
    // An abort has released it already.
    if (comm_ != nullptr) {
      check(ncclRedOpDestroy(static_cast<ncclRedOp_t>(op), comm_), "ncclRedOpDestroy");
    }
  }

  /// Keeps other threads, and so an abort, away from the communicator.
  std::unique_lock<std::mutex> claim() {
    std::unique_lock lock(mutex_);
    require(comm_ != nullptr, "the communicator was aborted");
    return lock;
  }

  // The rest is for a caller that has claimed the communicator, or has not yet shared it.

  void begin_joining(const UniqueId& id, int rank) {
    const c10::cuda::CUDAGuard on_device(device());
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    check(ncclCommInitRankConfig(&comm_, size(), std::bit_cast<ncclUniqueId>(id), rank, &config),
          "ncclCommInitRankConfig");
  }

  void add_to_group(Collective collective, const Tensor& tensor, c10::Stream stream) {
    void* const data = tensor.mutable_data_ptr();
    const auto count = static_cast<size_t>(tensor.numel());
    const ncclDataType_t dtype = nccl_dtype(tensor.scalar_type());
    const c10::cuda::CUDAStream cuda_stream(stream);
    if (collective.kind == Collective::Kind::broadcast) {
      check(ncclBroadcast(data, data, count, dtype, collective.argument, comm_, cuda_stream),
            "ncclBroadcast");
      return;
    }
    const auto op = static_cast<ncclRedOp_t>(collective.argument);
    const auto all_reduce = [&](size_t first, size_t length) {
      void* const part = static_cast<std::byte*>(data) + first * tensor.element_size();
      if (length > 0) {
        check(ncclAllReduce(part, part, length, dtype, op, comm_, cuda_stream), "ncclAllReduce");
      }
    };
    const size_t tail = size() == 1 && premul_sums_.contains(op) ? count % kLoneRankBlock : 0;
    all_reduce(0, count - tail);
    all_reduce(count - tail, tail);
  }

  /// Waits until NCCL's own thread has carried out the last call: a collective is then queued.
  void settle() {
    poll([&] { return is_ready(); });
  }

  void abort_now() noexcept {
    if (comm_ != nullptr) {
      // NCCL may change the current device, and libtorch's guard may throw.
      int current = 0;
      const bool has_current = cudaGetDevice(&current) == cudaSuccess;
      ncclCommAbort(std::exchange(comm_, nullptr));
      if (has_current) {
        cudaSetDevice(current);
      }
    }
  }

 private:
  bool is_ready() {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(comm_, &state), "ncclCommGetAsyncError");
    check(state, "an NCCL operation");
    return state == ncclSuccess;
  }

  template <class Condition>
  void poll(const Condition& is_done) {
    // Most waits are shorter than a sleep.
    constexpr std::chrono::microseconds kSpin{500};
    const auto start = std::chrono::steady_clock::now();
    while (!is_done()) {
      const auto waited = std::chrono::steady_clock::now() - start;
      require(!abort_wanted_, "the communicator was aborted");
      require(waited < timeout_, "timed out after ",
              std::chrono::duration<double>(timeout_).count(), " s waiting for the other ranks");
      if (waited < kSpin) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(kSpin);
      }
    }
  }

  template <class Step>
  void when_settled_or_abort(const Step& step) noexcept {
    if (comm_ == nullptr) {
      return;
    }
    try {
      const c10::cuda::CUDAGuard on_device(device());
      settle();
      step();
    } catch (const std::exception&) {
      abort_now();
    }
  }

  Timeout timeout_;
  bool is_leaving_ = false;
  std::atomic<bool> abort_wanted_ = false;
  std::mutex mutex_;
  ncclComm_t comm_ = nullptr;
  std::set<int> premul_sums_;
};

/// Makes the calls as one group, and waits until NCCL has carried them out. If that fails the
/// ranks are out of step with their peers, so all are aborted.
template <class Calls>
void perform(const std::vector<LinkedRank*>& ranks, const Calls& calls) {
  try {
    in_group(calls);
    std::ranges::for_each(ranks, &LinkedRank::settle);
  } catch (...) {
    std::ranges::for_each(ranks, &LinkedRank::abort_now);
    throw;
  }
}

}  // namespace

int nccl_version() {
  int version = 0;
  check(ncclGetVersion(&version), "ncclGetVersion");
  return version;
}

UniqueId make_unique_id() {
  ncclUniqueId id{};
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return std::bit_cast<UniqueId>(id);
}

NcclRanks join_nccl(const UniqueId& id, std::span<const Device> devices, int first_rank, int size,
                    Timeout timeout) {
  NcclRanks owned;
  std::vector<LinkedRank*> ranks;
  for (const Device device : devices) {
    auto rank = std::make_unique<LinkedRank>(device, size, timeout);
    ranks.push_back(rank.get());
    owned.push_back(std::move(rank));
  }
  perform(ranks, [&] {
    int number = first_rank;
    for (LinkedRank* rank : ranks) {
      rank->begin_joining(id, number++);
    }
  });
  return owned;
}

void enqueue(Collective collective, std::span<const NcclShare> shares) {
  std::vector<LinkedRank*> ranks;
  std::vector<std::unique_lock<std::mutex>> claims;
  for (const NcclShare& share : shares) {
    claims.push_back(ranks.emplace_back(static_cast<LinkedRank*>(share.rank))->claim());
  }
  // NCCL changes the current device, and a default stream means that of the current device.
  c10::cuda::CUDAGuard on_device(ranks.front()->device());
  perform(ranks, [&] {
    for (size_t index = 0; index < shares.size(); ++index) {
      on_device.set_device(ranks[index]->device());
      for (const Tensor& tensor : shares[index].tensors) {
        if (tensor.numel() > 0) {
          ranks[index]->add_to_group(collective, tensor, shares[index].stream);
        }
      }
    }
  });
}

bool is_capturing(c10::Stream stream) {
  const c10::cuda::CUDAGuard on_device(stream.device());
  cudaStreamCaptureStatus status{};
  C10_CUDA_CHECK(cudaStreamIsCapturing(c10::cuda::CUDAStream(stream), &status));
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace assay::ops::ranks
