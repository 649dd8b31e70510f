#include "ops/ranks/nccl.hpp"

#include <ATen/core/grad_mode.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>

#include <algorithm>
#include <mutex>

#include "ops/abi/arguments.hpp"
#include "ops/declarations.hpp"
#include "ops/gpu/handles.hpp"
#include "ops/gpu/require.hpp"

struct AssayCommsOpaque {
  /// Each keeps all of them alive. Null where a rank has been split off.
  std::vector<std::shared_ptr<assay::ops::ranks::NcclRank>> ranks;
  std::mutex mutex;
};

struct AssayRankCommOpaque {
  std::shared_ptr<assay::ops::ranks::NcclRank> rank;
};

namespace assay::ops {
namespace {

using gpu::cuda;
using ranks::Collective;
using ranks::NcclShare;

/// For joining, connecting and leaving. These functions do not wait for the collectives themselves.
constexpr std::chrono::minutes kTimeout{10};

/// Says which is missing, NCCL or a GPU.
void require_nccl() {
  ranks::nccl_version();
  gpu::require_gpu();
}

c10::Stream stream_on(Device device, AssayStream given, c10::Stream otherwise, Name name) {
  const c10::Stream stream = given == nullptr ? otherwise : given->stream;
  require(stream.device() == device, "expected ", name, " to be on ", device,
          " but received one on ", stream.device());
  return stream;
}

/// Makes the share's stream wait for what the current one has queued for its tensors, and keeps
/// the allocator from reusing their memory while that stream is still at work.
void hand_over(const NcclShare& share) {
  const c10::Stream current = cuda().getStream(share.stream.device());
  if (current != share.stream) {
    // libtorch's events do not restore the current device when they fail.
    const c10::DeviceGuard guard(current.device());
    c10::Event produced(at::kCUDA);
    produced.record(current);
    produced.block(share.stream);
  }
  for (const Tensor& tensor : share.tensors) {
    tensor.record_stream(share.stream);
  }
}

/// NCCL knows only addresses and counts, so a strided view goes through a contiguous copy.
void queue(Collective collective, const std::vector<NcclShare>& shares) {
  const at::NoGradGuard no_grad;
  std::vector<NcclShare> packed = shares;
  for (NcclShare& share : packed) {
    hand_over(share);
    const c10::StreamGuard on_stream(share.stream);
    for (Tensor& tensor : share.tensors) {
      tensor = tensor.contiguous();
    }
  }
  ranks::enqueue(collective, packed);
  for (size_t rank = 0; rank < shares.size(); ++rank) {
    const c10::StreamGuard on_stream(shares[rank].stream);
    for (size_t index = 0; index < shares[rank].tensors.size(); ++index) {
      const Tensor& tensor = shares[rank].tensors[index];
      if (tensor.is_contiguous()) {
        tensor.unsafeGetTensorImpl()->bump_version();
      } else {
        tensor.copy_(packed[rank].tensors[index]);
      }
    }
  }
}

void queue_on_all(AssayComms c, Collective collective, const AssayTensor* handles,
                  const AssayStream* streams) {
  const TensorList tensors = read_tensors(handles, std::ssize(c->ranks), "tensors", "ndev");
  const std::scoped_lock lock(c->mutex);
  std::vector<NcclShare> shares;
  for (int64_t index = 0; index < std::ssize(tensors); ++index) {
    ranks::NcclRank* const rank = c->ranks[index].get();
    require(rank != nullptr, "expected a whole group but rank ", index, " has been split off");
    const Tensor& tensor = tensors[index];
    const Name name("tensors", index);
    const Device device = rank->device();
    check_device(tensor, device, name);
    check_shape(tensor, tensors[0].sizes(), name);
    check_dtype(tensor, dtype_bit(tensors[0].scalar_type()), name);
    check_writable(tensor, name);
    const c10::Stream stream = stream_on(device, streams == nullptr ? nullptr : streams[index],
                                         cuda().getDefaultStream(device), {"streams", index});
    shares.push_back({rank, stream, {tensor}});
  }
  queue(collective, shares);
}

void queue_on_one(AssayRankComm c, Collective collective, TensorList tensors, AssayStream s) {
  const Device device = c->rank->device();
  ranks::check_operands(tensors, device);
  const c10::Stream stream = stream_on(device, s, cuda().getStream(device), "s");
  queue(collective, {{c->rank.get(), stream, tensors.vec()}});
}

}  // namespace

int64_t nccl_runtime_version() { return ranks::nccl_version(); }

AssayComms nccl_init(at::ArrayRef<int> devlist) {
  check_positive(std::ssize(devlist), "ndev");
  for (int64_t index = 0; index < std::ssize(devlist); ++index) {
    check_between(devlist[index], 0, kLargestExtent, {"devlist", index});
    require(std::ranges::count(devlist, devlist[index]) == 1,
            "expected each device once in devlist but received ", devlist);
  }
  require_nccl();
  std::vector<Device> devices;
  for (const int index : devlist) {
    devices.push_back(gpu::cuda_device(index, "devlist"));
  }
  const int size = static_cast<int>(devices.size());
  const auto joined = std::make_shared<ranks::JoinedRanks>(
      ranks::join_nccl(ranks::make_unique_id(), devices, 0, size, kTimeout));
  auto group = std::make_unique<AssayCommsOpaque>();
  for (const auto& rank : joined->ranks()) {
    group->ranks.emplace_back(joined, rank.get());
  }
  return group.release();
}

void nccl_destroy(AssayComms c) { delete c; }

int64_t nccl_size(AssayComms c) {
  if (c == nullptr && !gpu::built_with_cuda()) {
    return 0;
  }
  return std::ssize(non_null(c, "c")->ranks);
}

void nccl_all_reduce(AssayComms c, const AssayTensor* tensors, const AssayStream* streams,
                     int64_t op) {
  queue_on_all(c, Collective::all_reduce(op), tensors, streams);
}

void nccl_broadcast(AssayComms c, const AssayTensor* tensors, const AssayStream* streams,
                    int64_t root) {
  queue_on_all(c, Collective::broadcast(root, nccl_size(c)), tensors, streams);
}

void nccl_get_unique_id(std::span<std::byte> uid) {
  require_nccl();
  std::ranges::copy(ranks::make_unique_id(), uid.begin());
}

AssayRankComm nccl_init_rank(int64_t rank, int64_t nranks, std::span<const std::byte> uid) {
  ranks::check_rank_of(rank, nranks, "nranks");
  require_nccl();
  const std::array devices = {gpu::current_device()};
  ranks::UniqueId id;
  std::ranges::copy(uid, id.begin());
  ranks::NcclRanks joined =
      ranks::join_nccl(id, devices, static_cast<int>(rank), static_cast<int>(nranks), kTimeout);
  return new AssayRankCommOpaque{std::move(joined.front())};
}

AssayRankComm nccl_split_rank(AssayComms c, int64_t rank) {
  check_between(rank, 0, nccl_size(c) - 1, "rank");
  const std::scoped_lock lock(c->mutex);
  require(c->ranks[rank] != nullptr, "rank ", rank, " has been split off already");
  return new AssayRankCommOpaque{std::move(c->ranks[rank])};
}

void nccl_destroy_rank(AssayRankComm c) { delete c; }

void nccl_abort_rank(AssayRankComm c) {
  if (c != nullptr) {
    c->rank->abort();
  }
}

void nccl_all_reduce_rank(AssayRankComm c, TensorList tensors, AssayStream s, int64_t op) {
  const int code = static_cast<int>(op);
  if (c->rank->has_premul_sum(code)) {
    check_dtype(tensors, kF32, "tensors");
    queue_on_one(c, {Collective::Kind::all_reduce, code}, tensors, s);
  } else {
    queue_on_one(c, Collective::all_reduce(op), tensors, s);
  }
}

void nccl_broadcast_rank(AssayRankComm c, TensorList tensors, AssayStream s, int64_t root) {
  queue_on_one(c, Collective::broadcast(root, c->rank->size()), tensors, s);
}

int64_t nccl_redop_premulsum_create_rank(AssayRankComm c, float scalar) {
  return c->rank->create_premul_sum(scalar);
}

void nccl_redop_destroy_rank(AssayRankComm c, int64_t op) {
  c->rank->destroy_premul_sum(static_cast<int>(op));
}

}  // namespace assay::ops
