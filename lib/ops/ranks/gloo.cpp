#define USE_C10D_GLOO

#include <c10/util/hash.h>

#include <array>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "ops/ranks/backend.hpp"
#include "ops/ranks/rendezvous.hpp"

namespace assay::ops::ranks {
namespace {

using Options = c10d::ProcessGroupGloo::Options;

c10::intrusive_ptr<Options> options_for(const Rendezvous& rendezvous) {
  if (!rendezvous.is_local) {
    // The interfaces in GLOO_SOCKET_IFNAME, or else the address of the host's name.
    return Options::create_default(rendezvous.timeout);
  }
  auto options = Options::create(rendezvous.timeout);
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1"));
  return options;
}

/// A number that is the same on ranks which make the same call, and not negative.
int64_t fingerprint(Collective collective, TensorList tensors) {
  size_t hash = c10::get_hash(collective.kind, collective.argument);
  for (const Tensor& tensor : tensors) {
    hash = c10::get_hash(hash, tensor.scalar_type(), tensor.numel());
  }
  return static_cast<int64_t>(hash >> 1);
}

class GlooBackend : public Backend {
 public:
  explicit GlooBackend(const Rendezvous& rendezvous)
      : group_(c10::make_intrusive<c10d::ProcessGroupGloo>(
            rendezvous.store, rendezvous.rank, rendezvous.size, options_for(rendezvous))) {}

  void run(Collective collective, TensorList tensors) override {
    require_agreement(fingerprint(collective, tensors));
    for (const Tensor& tensor : tensors) {
      if (tensor.numel() == 0) {
        continue;
      }
      if (collective.kind == Collective::Kind::broadcast) {
        broadcast(tensor, collective.argument);
      } else {
        all_reduce(tensor, collective.argument);
      }
    }
  }

 private:
  /// Gloo ends the process when it receives more bytes than it expects.
  void require_agreement(int64_t own) {
    const Tensor extremes = at::tensor({own, -own});
    all_reduce(extremes, kMax);
    const auto* values = extremes.const_data_ptr<int64_t>();
    require(values[0] == -values[1],
            "expected the same call on every rank but their operations, dtypes or sizes differ");
  }

  void all_reduce(const Tensor& tensor, int reduction) {
    constexpr std::array kOps = {c10d::ReduceOp::SUM, c10d::ReduceOp::PRODUCT, c10d::ReduceOp::MAX,
                                 c10d::ReduceOp::MIN};
    c10d::AllreduceOptions options;
    options.reduceOp = kOps.at(reduction);
    std::vector<Tensor> list = {tensor};
    group_->allreduce(list, options)->wait();
  }

  void broadcast(const Tensor& tensor, int root) {
    c10d::BroadcastOptions options;
    options.rootRank = root;
    std::vector<Tensor> list = {tensor};
    group_->broadcast(list, options)->wait();
  }

  c10::intrusive_ptr<c10d::ProcessGroupGloo> group_;
};

}  // namespace

std::unique_ptr<Backend> connect_gloo(const Rendezvous& rendezvous) {
  return std::make_unique<GlooBackend>(rendezvous);
}

}  // namespace assay::ops::ranks
