#include <array>
#include <assay/assay.hpp>
#include <functional>
#include <utility>

#include "perf/workloads/aten_side.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

constexpr double kFill = 1.5;

Tensor filled(const Tensors& tensors, const Shape& shape, double value) {
  return Tensor(tensors.upload(Array::of(harness::DType::f32, shape, std::array{value})).release());
}

/// The value that every element of the result must have.
double checked(const Tensor& result, double want) {
  for (const float got : result.to_vector<float>()) {
    if (got != want) {
      throw Refusal("got " + std::to_string(got) + ", want " + std::to_string(want));
    }
  }
  return want;
}

/// t + t on one element.
struct Add {
  static constexpr const char* kOp = "add";
  static constexpr auto kFunction = &Api::add;
  static constexpr double kResult = 2 * kFill;

  static Shape shape() { return {1}; }
  static std::vector<Slot> slots(AssayTensor t) { return {t, t}; }
  static char* in_c(decltype(Api::add) add, AssayTensor t, AssayTensor* result) {
    return add(t, t, result);
  }
  static Tensor in_cpp(const Tensor& t) { return t + t; }
};

/// The transpose of a small matrix.
struct View {
  static constexpr const char* kOp = "transpose";
  static constexpr auto kFunction = &Api::transpose;
  static constexpr double kResult = kFill;

  static Shape shape() { return {2, 3}; }
  static std::vector<Slot> slots(AssayTensor t) { return {t, std::int64_t{0}, std::int64_t{1}}; }
  static char* in_c(decltype(Api::transpose) transpose, AssayTensor t, AssayTensor* result) {
    return transpose(t, 0, 1, result);
  }
  static Tensor in_cpp(const Tensor& t) { return t.transpose(0, 1); }
};

/// Makes the call as a user's program would, and not through the harness's interpreter.
template <class TheCall>
class Overhead : public Workload {
 public:
  Overhead(const Tensors& tensors, const Field& description)
      : library_(tensors.library()),
        input_(filled(tensors, TheCall::shape(), kFill)),
        aten_(description) {}

  void repeat(std::string_view side, std::int64_t count) override {
    if (side == kAtenSide) {
      aten_.repeat(TheCall::kOp, TheCall::slots(input_.handle()), count);
    } else if (side == kHeaderSide) {
      for (std::int64_t index = 0; index < count; ++index) {
        TheCall::in_cpp(input_);
      }
    } else {
      repeat_in_c(count);
    }
  }

  double digest(std::string_view side) override {
    if (side == kAtenSide) {
      return aten_.digest(TheCall::kOp, TheCall::slots(input_.handle()));
    }
    if (side == kHeaderSide) {
      return checked(TheCall::in_cpp(input_), TheCall::kResult);
    }
    AssayTensor result = nullptr;
    library_.raise(TheCall::in_c(library_.get(TheCall::kFunction), input_.handle(), &result));
    return checked(Tensor(result), TheCall::kResult);
  }

 private:
  void repeat_in_c(std::int64_t count) const {
    const auto function = library_.get(TheCall::kFunction);
    const auto release = library_.get(&Api::free_tensor);
    AssayTensor input = input_.handle();
    for (std::int64_t index = 0; index < count; ++index) {
      AssayTensor result = nullptr;
      if (const char* message = TheCall::in_c(function, input, &result)) {
        library_.raise(message);
      }
      release(result);
    }
  }

  const Library& library_;
  Tensor input_;
  AtenSide aten_;
};

/// A large call, each element of whose result must be `want`.
class Ceiling : public Workload {
 public:
  Ceiling(std::function<Tensor()> call, double want) : call_(std::move(call)), want_(want) {}

  void repeat(std::string_view /*side*/, std::int64_t count) override {
    for (std::int64_t index = 0; index < count; ++index) {
      call_();
    }
  }

  double digest(std::string_view /*side*/) override { return checked(call_(), want_); }

 private:
  std::function<Tensor()> call_;
  double want_;
};

}  // namespace

std::unique_ptr<Workload> make_single_call(const Tensors& tensors, const Field& description) {
  const std::string& call = description["call"].text();
  if (call == "add") {
    return std::make_unique<Overhead<Add>>(tensors, description);
  }
  if (call == "view") {
    return std::make_unique<Overhead<View>>(tensors, description);
  }
  const std::int64_t size = description["size"].integer();
  if (call == "copy") {
    const Tensor source = filled(tensors, {size}, kFill);
    const Tensor destination = filled(tensors, {size}, 0);
    return std::make_unique<Ceiling>([=] { return destination.copy_(source); }, kFill);
  }
  const Tensor matrix = filled(tensors, {size, size}, kFill);
  return std::make_unique<Ceiling>([=] { return matrix.matmul(matrix); },
                                   kFill * kFill * static_cast<double>(size));
}

}  // namespace assay::perf
