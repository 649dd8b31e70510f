#include <cstring>
#include <mutex>

#include "ops/declarations.hpp"
#include "ops/gpu/require.hpp"
#include "ops/ranks/backend.hpp"
#include "ops/ranks/nccl.hpp"
#include "ops/ranks/rendezvous.hpp"
#include "ops/runtime/observer.hpp"

struct AssayCommunicatorOpaque {
  assay::ops::ranks::Rendezvous rendezvous;
  at::Device device;
  /// Null after a failure, which leaves the ranks out of step.
  std::unique_ptr<assay::ops::ranks::Backend> backend;
  std::string failure;
  std::mutex mutex;
};

namespace assay::ops {
namespace {

using ranks::Collective;

class NcclBackend : public ranks::Backend {
 public:
  NcclBackend(const ranks::Rendezvous& rendezvous, Device device)
      : rank_(std::move(ranks::join_nccl(shared_id(rendezvous), {&device, 1}, rendezvous.rank,
                                         rendezvous.size, rendezvous.timeout)
                            .front())) {}

  void run(Collective collective, TensorList tensors) override {
    const ranks::NcclShare share{rank_.get(), gpu::cuda().getStream(rank_->device()),
                                 tensors.vec()};
    ranks::enqueue(collective, {&share, 1});
    const AnnouncedWait wait("communicator");
    rank_->await(share.stream);
  }

 private:
  static ranks::UniqueId shared_id(const ranks::Rendezvous& rendezvous) {
    const std::string key = "nccl_id";
    ranks::UniqueId id{};
    if (rendezvous.rank == 0) {
      id = ranks::make_unique_id();
      const auto* bytes = reinterpret_cast<const uint8_t*>(id.data());
      rendezvous.store->set(key, std::vector<uint8_t>(bytes, bytes + id.size()));
    } else {
      const std::vector<uint8_t> bytes = rendezvous.store->get(key);
      std::memcpy(id.data(), bytes.data(), std::min(bytes.size(), id.size()));
    }
    return id;
  }

  std::unique_ptr<ranks::NcclRank> rank_;
};

ranks::Timeout timeout_of(double seconds) {
  constexpr double kLongest = 1e7;
  require(seconds > 0 && seconds <= kLongest, "expected timeout_seconds to be above 0 and at most ",
          kLongest, " but received ", seconds);
  return std::chrono::ceil<ranks::Timeout>(std::chrono::duration<double>(seconds));
}

Tensor packed_copy(const Tensor& t, ScalarType dtype) {
  return t.to(dtype, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous);
}

/// Runs a collective on what `pack` makes of each tensor: a contiguous copy, so that the back end
/// sees no strides, and a failure changes nothing. `unpack` gives the values to store.
template <class Pack, class Unpack = std::identity>
void exchange(AssayCommunicator c, Collective collective, TensorList tensors, Pack pack,
              Unpack unpack = {}) {
  ranks::check_operands(tensors, c->device);
  require(!c->device.is_cuda() || !ranks::is_capturing(gpu::cuda().getStream(c->device)),
          "this call waits for the other ranks, so it cannot be captured in a graph");
  const std::scoped_lock lock(c->mutex);
  require(c->backend != nullptr, "the communicator failed earlier: ", c->failure);

  const at::NoGradGuard no_grad;
  std::vector<Tensor> packed;
  for (const Tensor& tensor : tensors) {
    packed.push_back(pack(tensor));
  }
  try {
    c->backend->run(collective, packed);
  } catch (const std::exception& error) {
    c->failure = error.what();
    // Closing the connections tells the ranks that wait for this one.
    c->backend.reset();
    refuse("rank ", c->rendezvous.rank, " of ", c->rendezvous.size, " failed: ", c->failure);
  }
  for (size_t index = 0; index < tensors.size(); ++index) {
    tensors[index].copy_(unpack(packed[index]));
  }
}

Tensor plain_copy(const Tensor& t) { return packed_copy(t, t.scalar_type()); }

/// Sums in a dtype with room, then divides. NCCL's own average rounds 1/size first.
void average(AssayCommunicator c, TensorList tensors) {
  const auto widen = [](const Tensor& t) {
    if (!t.is_floating_point()) {
      return packed_copy(t, at::kLong);
    }
    return is_half(t) ? packed_copy(t, at::kFloat) : plain_copy(t);
  };
  const auto divide = [&](const Tensor& total) {
    // By a tensor, as CUDA multiplies by the reciprocal of a scalar.
    const Tensor size = at::full({}, c->rendezvous.size, total.options());
    return total.is_floating_point() ? total.div(size) : total.div(size, "trunc");
  };
  exchange(c, Collective::all_reduce(ranks::kSum), tensors, widen, divide);
}

}  // namespace

AssayCommunicator communicator_create(const char* rendezvous, int64_t rank, int64_t size,
                                      Device device, double timeout_seconds) {
  ranks::check_rank_of(rank, size, "size");
  const ranks::Timeout timeout = timeout_of(timeout_seconds);
  if (device.is_cuda()) {
    // Before any other rank is kept waiting.
    ranks::nccl_version();
    gpu::cuda_device(device.index());
  } else if (!device.is_cpu()) {
    throw Unsupported("expected the CPU (Gloo) or a CUDA device (NCCL) but received a plug-in's");
  }
  ranks::Rendezvous met =
      ranks::meet(rendezvous, static_cast<int>(rank), static_cast<int>(size), timeout);
  std::unique_ptr<ranks::Backend> backend =
      device.is_cuda() ? std::make_unique<NcclBackend>(met, device) : ranks::connect_gloo(met);
  return new AssayCommunicatorOpaque{std::move(met), device, std::move(backend)};
}

void communicator_free(AssayCommunicator c) { delete c; }

int64_t communicator_rank(AssayCommunicator c) { return c->rendezvous.rank; }

int64_t communicator_size(AssayCommunicator c) { return c->rendezvous.size; }

void communicator_all_reduce(AssayCommunicator c, TensorList tensors, int64_t op) {
  if (op == ranks::kAvg) {
    average(c, tensors);
  } else {
    exchange(c, Collective::all_reduce(op), tensors, plain_copy);
  }
}

void communicator_weighted_sum(AssayCommunicator c, TensorList tensors, double weight) {
  check_dtype(tensors, kFloats, "tensors");
  exchange(c, Collective::all_reduce(ranks::kSum), tensors,
           [&](const Tensor& t) { return t.mul(weight).contiguous(); });
}

void communicator_broadcast(AssayCommunicator c, TensorList tensors, int64_t root) {
  exchange(c, Collective::broadcast(root, c->rendezvous.size), tensors, plain_copy);
}

}  // namespace assay::ops
