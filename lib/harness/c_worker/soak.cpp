#include "harness/c_worker/soak.hpp"

#include <unistd.h>

#include <array>
#include <fstream>

#include "harness/c_worker/execute.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

// Allocators and caches settle within this share of the calls.
constexpr std::int64_t kWarmUpDivisor = 10;
constexpr int kElementwiseRounds = 8;
constexpr std::int64_t kSide = 3;

std::int64_t resident_bytes() {
  std::int64_t total_pages = 0;
  std::int64_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> total_pages >> resident_pages)) {
    throw Error("cannot read the resident memory from /proc/self/statm");
  }
  return resident_pages * sysconf(_SC_PAGESIZE);
}

/// A mix of calls that counts them. Releasing what they return is not counted.
class Workload {
 public:
  explicit Workload(const Tensors& tensors)
      : tensors_(&tensors), values_(Array::of(DType::f32, {kSide, kSide}, std::array{0.5, -1.0})) {}

  [[nodiscard]] std::int64_t calls() const { return calls_; }

  void run_until(std::int64_t calls) {
    while (calls_ < calls) {
      ++calls_;
      const TensorHandle t = tensors_->upload(values_);
      compute(t.get());
      split(t.get());
      differentiate(t.get());
      be_refused(t.get());
    }
  }

 private:
  template <class Function, class... Args>
  TensorHandle make(Function Api::* function, Args... args) {
    ++calls_;
    return tensors_->make(function, args...);
  }

  template <class Function, class... Args>
  void call(Function Api::* function, Args... args) {
    ++calls_;
    tensors_->library().call(function, args...);
  }

  void compute(AssayTensor t) {
    for (int round = 0; round < kElementwiseRounds; ++round) {
      const TensorHandle view = make(&Api::transpose, t, 0, 1);
      const TensorHandle total = make(&Api::add, t, view.get());
      call(&Api::mul_, total.get(), t);
      make(&Api::relu, total.get());
      make(&Api::select, total.get(), 0, 1);
      make(&Api::shallow_clone, total.get());
    }
    make(&Api::to_dtype, t, static_cast<int>(DType::f16));
    make(&Api::softmax, t, 1);
  }

  void split(AssayTensor t) {
    AssayTensor* rows = nullptr;
    int count = 0;
    call(&Api::unbind, t, 0, &rows, &count);
    make(&Api::cat, rows, count, 0);
    for (AssayTensor row : std::span(rows, count)) {
      tensors_->own(row).reset();
    }
    tensors_->library().get (&Api::free_string)(reinterpret_cast<char*>(rows));
  }

  void differentiate(AssayTensor t) {
    const TensorHandle weight = make(&Api::set_requires_grad, make(&Api::deep_clone, t).get(), 1);
    const TensorHandle product = make(&Api::matmul, t, weight.get());
    // This branch of the graph is dropped without a backward pass.
    make(&Api::exp, product.get());
    call(&Api::backward, make(&Api::sum, product.get()).get());
    make(&Api::grad, weight.get());
  }

  void be_refused(AssayTensor t) {
    expect_refusal(&Api::add, t, AssayTensor{nullptr});
    expect_refusal(&Api::sum_dim, t, 2, 0);
  }

  template <class Function, class... Args>
  void expect_refusal(Function Api::* function, Args... args) {
    try {
      make(function, args...);
    } catch (const Refusal&) {
      return;
    }
    throw Refusal("an invalid call was accepted");
  }

  const Tensors* tensors_;
  Array values_;
  std::int64_t calls_ = 0;
};

}  // namespace

Outcome probe_growth(const Tensors& tensors, std::int64_t calls) {
  return watch(tensors, [&](Outcome& outcome) {
    for (const char* name : {"calls", "handles", "resident_bytes"}) {
      outcome.outputs.push_back({name, Array::zeros(DType::i64, {2})});
    }
    Workload workload(tensors);
    for (const int reading : {0, 1}) {
      workload.run_until(reading == 0 ? calls / kWarmUpDivisor : workload.calls() + calls);
      const std::array values = {workload.calls(), tensors.library().get(&Api::live_tensor_count)(),
                                 resident_bytes()};
      for (std::size_t index = 0; index < values.size(); ++index) {
        outcome.outputs[index].values.set_integer(reading, values[index]);
      }
    }
  });
}

}  // namespace assay::harness
