#pragma once

/// Collectives with named reductions, and those that take one tensor and stream for each GPU.

#include <assay/functions.hpp>
#include <vector>

namespace assay::inline ASSAY_API_MODE {

enum class Reduction : int { sum = 0, prod = 1, max = 2, min = 3, avg = 4 };

/// Reduces each tensor over all ranks, in place, and returns when that is done.
inline void all_reduce(const Communicator& group, Span<Tensor> tensors, Reduction reduction) {
  communicator_all_reduce(group, tensors, static_cast<int>(reduction));
}

namespace detail {

/// Calls a function that takes the lengths of its lists on trust.
template <auto Member>
void call_on_each_gpu(const char* name, const Comms& comms, Span<Tensor> tensors,
                      Span<Stream> streams, int code) {
  const auto size = static_cast<std::size_t>(nccl_size(comms));
  expect_length(name, "tensors", tensors.size(), size);
  std::vector<AssayStream> stream_handles;
  for (const Stream& stream : streams) {
    stream_handles.push_back(stream.handle());
  }
  if (!streams.empty()) {
    expect_length(name, "streams", streams.size(), size);
  }
  call<Member>(name, comms.handle(), handles(tensors).data(),
               streams.empty() ? nullptr : stream_handles.data(), code);
}

}  // namespace detail

/// Queues an all-reduce of one tensor on each GPU. Without `streams`, on the default ones.
inline void nccl_all_reduce(const Comms& comms, Span<Tensor> tensors, Span<Stream> streams,
                            Reduction reduction) {
  detail::call_on_each_gpu<&Api::nccl_all_reduce>("nccl_all_reduce", comms, tensors, streams,
                                                  static_cast<int>(reduction));
}

/// Queues a copy of the tensor of rank `root` to the other GPUs, likewise.
inline void nccl_broadcast(const Comms& comms, Span<Tensor> tensors, Span<Stream> streams,
                           int root) {
  detail::call_on_each_gpu<&Api::nccl_broadcast>("nccl_broadcast", comms, tensors, streams, root);
}

}  // namespace assay::inline ASSAY_API_MODE
