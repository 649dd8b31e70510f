#include "e2e/collective/probes/nccl.hpp"

#include <algorithm>
#include <map>

#include "harness/support/threads.hpp"

namespace assay::property::collective {
namespace {

using namespace harness;

int device_of_rank(const Tensors& tensors, int rank, int size) {
  return size == 1 ? tensors.device().index : rank;
}

/// Null stands for the stream on which the tensors are read back.
Owned<AssayStream> stream_for(const Call& call, const Tensors& tensors) {
  const Library& library = tensors.library();
  AssayStream stream = nullptr;
  if (call.side_stream) {
    library.call(&Api::gpu_stream_new, tensors.device().index, /*high_priority=*/0, &stream);
  }
  return {stream, library.api().gpu_stream_delete};
}

void synchronize(const Library& library, AssayStream stream) {
  if (stream != nullptr) {
    library.call(&Api::gpu_stream_synchronize, stream);
  }
}

void call_group(const Tensors& tensors, const Call& call, const std::deque<PlacedShare>& shares) {
  static std::map<std::size_t, AssayComms> groups_by_size;
  AssayComms& group = groups_by_size[shares.size()];
  if (group == nullptr) {
    group = init_nccl_group(tensors, static_cast<int>(shares.size())).release();
  }
  std::vector<Owned<AssayStream>> owned;
  std::vector<AssayStream> streams;
  streams.reserve(shares.size());
  for (const PlacedShare& share : shares) {
    streams.push_back(owned.emplace_back(stream_for(call, share.tensors())).get());
  }
  const AssayStream* const stream_list = call.side_stream ? streams.data() : nullptr;
  const Library& library = tensors.library();
  for (int index = 0; index < shares.front().count(); ++index) {
    std::vector<AssayTensor> handles;
    handles.reserve(shares.size());
    for (const PlacedShare& share : shares) {
      handles.push_back(share.handles()[index]);
    }
    if (call.operation == Operation::broadcast) {
      library.call(&Api::nccl_broadcast, group, handles.data(), stream_list, call.root);
    } else {
      library.call(&Api::nccl_all_reduce, group, handles.data(), stream_list,
                   static_cast<int>(call.operation));
    }
  }
  for (auto* const stream : streams) {
    synchronize(library, stream);
  }
}

void call_split(const Tensors& tensors, const Call& call, const std::deque<PlacedShare>& shares) {
  static std::map<int, std::vector<AssayRankComm>> ranks_by_size;
  const int size = static_cast<int>(shares.size());
  std::vector<AssayRankComm>& ranks = ranks_by_size[size];
  if (ranks.empty()) {
    // The ranks must outlive the group that they come from.
    const Owned<AssayComms> group = init_nccl_group(tensors, size);
    for (int rank = 0; rank < size; ++rank) {
      ranks.push_back(split_nccl_rank(tensors.library(), group.get(), rank).release());
    }
  }
  run_on_threads(size, [&](int rank) { call_nccl_rank(ranks.at(rank), call, shares[rank]); });
}

}  // namespace

Owned<AssayComms> init_nccl_group(const Tensors& tensors, int size) {
  keep_nccl_on_loopback();
  std::vector<int> devices(size);
  for (int rank = 0; rank < size; ++rank) {
    devices[rank] = device_of_rank(tensors, rank, size);
  }
  AssayComms group = nullptr;
  tensors.library().call(&Api::nccl_init, size, devices.data(), &group);
  return {group, tensors.library().get(&Api::nccl_destroy)};
}

Owned<AssayRankComm> split_nccl_rank(const Library& library, AssayComms group, int rank) {
  AssayRankComm split = nullptr;
  library.call(&Api::nccl_split_rank, group, rank, &split);
  return {split, library.get(&Api::nccl_destroy_rank)};
}

Owned<AssayRankComm> init_nccl_rank(const Tensors& tensors, int rank, int size,
                                    const UniqueId& id) {
  const Library& library = tensors.library();
  library.get (&Api::set_current_device)(tensors.device().index);
  AssayRankComm joined = nullptr;
  library.call(&Api::nccl_init_rank, rank, size, id.data(), &joined);
  return {joined, library.get(&Api::nccl_destroy_rank)};
}

AssayRankComm join_nccl_rank(const Tensors& tensors, AssayCommunicator communicator,
                             const Membership& membership) {
  Array id = Array::zeros(DType::i64, {sizeof(UniqueId) / sizeof(std::int64_t)});
  if (membership.rank == 0) {
    tensors.library().call(&Api::nccl_get_unique_id, id.bytes.data());
  }
  const TensorHandle carrier = tensors.upload(id);
  auto* const handle = carrier.get();
  tensors.library().call(&Api::communicator_broadcast, communicator, &handle, 1, /*root=*/0);
  UniqueId received{};
  std::ranges::copy(tensors.download(handle).bytes, received.begin());
  return init_nccl_rank(tensors, membership.rank, membership.size, received).release();
}

void call_nccl_rank(AssayRankComm rank, const Call& call, const PlacedShare& share) {
  const Library& library = share.tensors().library();
  const Owned<AssayStream> stream = stream_for(call, share.tensors());
  const auto queue = [&](auto function, int code) {
    library.call(function, rank, share.handles(), share.count(), stream.get(), code);
  };
  if (call.operation == Operation::broadcast) {
    queue(&Api::nccl_broadcast_rank, call.root);
  } else if (call.operation == Operation::weighted_sum) {
    int op = 0;
    library.call(&Api::nccl_redop_premulsum_create_rank, rank, static_cast<float>(share.weight()),
                 &op);
    queue(&Api::nccl_all_reduce_rank, op);
    library.call(&Api::nccl_redop_destroy_rank, rank, op);
  } else {
    queue(&Api::nccl_all_reduce_rank, static_cast<int>(call.operation));
  }
  synchronize(library, stream.get());
}

void call_nccl_in_process(const Tensors& tensors, const Call& call, Outcome& outcome) {
  const int size = static_cast<int>(call.shares.size());
  std::deque<PlacedShare> shares;
  for (int rank = 0; rank < size; ++rank) {
    const Device device{DeviceType::cuda, device_of_rank(tensors, rank, size)};
    shares.emplace_back(Tensors(tensors.library(), device), call.shares[rank]);
  }
  if (call.route == Route::nccl_group) {
    call_group(tensors, call, shares);
  } else {
    call_split(tensors, call, shares);
  }
  for (const PlacedShare& share : shares) {
    share.read_into(outcome);
  }
}

}  // namespace assay::property::collective
