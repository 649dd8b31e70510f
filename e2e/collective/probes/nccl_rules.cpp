// What the NCCL functions promise besides their results.

#include <fmt/format.h>

#include <array>
#include <future>
#include <map>

#include "e2e/collective/probes/nccl.hpp"

namespace assay::property::collective {
namespace {

using namespace harness;

constexpr int kSum = static_cast<int>(Operation::sum);

class Rules {
 public:
  Rules(const Tensors& tensors, Outcome& outcome)
      : tensors_(&tensors), library_(&tensors.library()), outcome_(&outcome) {}

  void version() {
    constexpr int kFirstWithPreMulSum = 21100;
    int version = 0;
    library_->call(&Api::nccl_runtime_version, &version);
    expect(version >= kFirstWithPreMulSum, fmt::format("{} is no NCCL from 2.11 on", version));
  }

  void group_refusals() {
    const Owned<AssayComms> group = init_nccl_group(*tensors_, 1);
    const TensorHandle good = zeros(DType::f32);
    const TensorHandle on_host = Tensors(*library_, {}).upload(Array::zeros(DType::f32, {4}));
    const auto call = [&](auto function, AssayTensor tensor, int code) {
      return library_->get(function)(group.get(), &tensor, nullptr, code);
    };
    expect(library_->get(&Api::nccl_size)(group.get()) == 1, "nccl_size is not that of devlist");
    expect_refusal("op 5", call(&Api::nccl_all_reduce, good.get(), 5));
    expect_refusal("root 1 of 1", call(&Api::nccl_broadcast, good.get(), 1));
    expect_refusal("a CPU tensor", call(&Api::nccl_all_reduce, on_host.get(), kSum));
    // A refusal must leave no NCCL group open, and the communicator in use.
    library_->raise(call(&Api::nccl_all_reduce, good.get(), kSum));

    const Owned<AssayRankComm> rank = split_nccl_rank(*library_, group.get(), 0);
    AssayRankComm again = nullptr;
    expect_refusal("a second split", library_->get(&Api::nccl_split_rank)(group.get(), 0, &again));
    expect_refusal("a group that is split", call(&Api::nccl_all_reduce, good.get(), kSum));
  }

  void premulsum_refusals() {
    const Owned<AssayRankComm> rank = lone_rank();
    int op = 0;
    library_->call(&Api::nccl_redop_premulsum_create_rank, rank.get(), 0.5F, &op);
    expect_refusal("f64", all_reduce(rank.get(), zeros(DType::f64).get(), op));
    library_->raise(all_reduce(rank.get(), zeros(DType::f32).get(), op));
    library_->call(&Api::nccl_redop_destroy_rank, rank.get(), op);
    expect_refusal("a released code", all_reduce(rank.get(), zeros(DType::f32).get(), op));
    expect_refusal("a second release",
                   library_->get(&Api::nccl_redop_destroy_rank)(rank.get(), op));
  }

  void abort() {
    const Owned<AssayRankComm> rank = lone_rank();
    const TensorHandle tensor = zeros(DType::f32);
    library_->raise(all_reduce(rank.get(), tensor.get(), kSum));
    library_->call(&Api::nccl_abort_rank, rank.get());
    library_->call(&Api::nccl_abort_rank, rank.get());
    expect_refusal("a call after the abort", all_reduce(rank.get(), tensor.get(), kSum));
    library_->raise(all_reduce(lone_rank().get(), tensor.get(), kSum));
  }

  /// A first collective waits on the host, to connect to its peers.
  void abort_in_flight() { abort_abandoned_call(init_nccl_group(*tensors_, 2).get()); }

  /// Once the ranks are connected the call returns, and it is the kernel that waits.
  void abort_kernel() {
    const Owned<AssayComms> group = init_nccl_group(*tensors_, 2);
    const TensorHandle first = zeros_on_gpu(0);
    const TensorHandle second = zeros_on_gpu(1);
    const std::array handles = {first.get(), second.get()};
    library_->call(&Api::nccl_all_reduce, group.get(), handles.data(), nullptr, kSum);
    (void)gpu(0).download(first.get());
    (void)gpu(1).download(second.get());
    abort_abandoned_call(group.get());
  }

 private:
  /// Rank 1 never calls, so without the abort rank 0's call or the download would hang.
  void abort_abandoned_call(AssayComms group) {
    const Owned<AssayRankComm> waiting = split_nccl_rank(*library_, group, 0);
    const Owned<AssayRankComm> absent = split_nccl_rank(*library_, group, 1);
    const TensorHandle tensor = zeros_on_gpu(0);
    const auto reduce = [&] { return all_reduce(waiting.get(), tensor.get(), kSum); };
    std::future<char*> call = std::async(std::launch::async, reduce);
    call.wait_for(std::chrono::seconds(1));
    library_->call(&Api::nccl_abort_rank, waiting.get());
    library_->call(&Api::nccl_abort_rank, absent.get());
    if (char* message = call.get()) {
      library_->get (&Api::free_string)(message);
    }
    (void)gpu(0).download(tensor.get());
    expect_refusal("a call after the abort", reduce());
  }

  [[nodiscard]] Tensors gpu(int index) const { return {*library_, {DeviceType::cuda, index}}; }

  [[nodiscard]] TensorHandle zeros_on_gpu(int index) const {
    return gpu(index).upload(Array::zeros(DType::f32, {4}));
  }

  [[nodiscard]] TensorHandle zeros(DType dtype) const {
    return tensors_->upload(Array::zeros(dtype, {4}));
  }

  [[nodiscard]] Owned<AssayRankComm> lone_rank() const {
    keep_nccl_on_loopback();
    UniqueId id{};
    library_->call(&Api::nccl_get_unique_id, id.data());
    return init_nccl_rank(*tensors_, 0, 1, id);
  }

  char* all_reduce(AssayRankComm rank, AssayTensor tensor, int op) const {
    return library_->get(&Api::nccl_all_reduce_rank)(rank, &tensor, 1, nullptr, op);
  }

  void expect(bool holds, std::string otherwise) {
    if (!holds) {
      outcome_->damage.push_back(std::move(otherwise));
    }
  }

  void expect_refusal(std::string_view what, char* message) {
    expect(message != nullptr, fmt::format("{} was not refused", what));
    if (message != nullptr) {
      library_->get (&Api::free_string)(message);
    }
  }

  const Tensors* tensors_;
  const Library* library_;
  Outcome* outcome_;
};

}  // namespace

void probe_nccl_rules(const Tensors& tensors, std::string_view name, Outcome& outcome) {
  const std::map<std::string_view, void (Rules::*)()> by_name = {
      {"version", &Rules::version},
      {"group_refusals", &Rules::group_refusals},
      {"premulsum_refusals", &Rules::premulsum_refusals},
      {"abort", &Rules::abort},
      {"abort_in_flight", &Rules::abort_in_flight},
      {"abort_kernel", &Rules::abort_kernel}};
  Rules rules(tensors, outcome);
  (rules.*by_name.at(name))();
}

}  // namespace assay::property::collective
