#include "perf/peers/aten.hpp"

#include <ATen/ATen.h>

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "ops/abi/handles.hpp"

namespace assay::perf {
namespace {

using at::Tensor;
using harness::Slot;
using Integer = std::int64_t;
using Optional = std::optional<Tensor>;

/// A list that the C function takes as a pointer to two integers.
struct Pair {
  at::IntArrayRef values;
};

/// Turns the C arguments into ATen's, one after the other.
class SlotReader {
 public:
  explicit SlotReader(const Slot* slots) : next_(slots) {}

  template <class T>
  T read() {
    if constexpr (std::is_arithmetic_v<T>) {
      return std::get<T>(*next_++);
    } else if constexpr (std::is_same_v<T, Pair>) {
      return {{pointer<Integer>(), 2}};
    } else if constexpr (std::is_same_v<T, at::IntArrayRef>) {
      return {pointer<Integer>(), static_cast<std::size_t>(read<Integer>())};
    } else if constexpr (std::is_same_v<T, at::TensorList>) {
      return ops::borrow_tensors(
          {pointer<AssayTensor>(), static_cast<std::size_t>(read<Integer>())});
    } else {
      const ops::BorrowedTensor tensor(pointer<std::remove_pointer_t<AssayTensor>>());
      return static_cast<const Tensor&>(tensor);
    }
  }

 private:
  template <class T>
  T* pointer() {
    return static_cast<T*>(const_cast<void*>(std::get<const void*>(*next_++)));
  }

  const Slot* next_;
};

using Loop = std::function<void(const Slot*, Integer count, double* digest)>;

/// The arguments are read once, so the loop holds nothing but the ATen call.
template <class Body, class... Params>
Loop loop_over(Body body, Tensor (Body::* /*signature*/)(Params...) const) {
  return [body](const Slot* slots, Integer count, double* digest) {
    SlotReader reader(slots);
    const std::tuple<std::decay_t<Params>...> args{reader.read<std::decay_t<Params>>()...};
    for (Integer index = 0; index < count; ++index) {
      std::apply(body, args);
    }
    if (digest != nullptr) {
      const Tensor result = std::apply(body, args);
      *digest = result.to(at::kDouble).abs().mean().item<double>();
    }
  };
}

template <class Body>
Loop loop(Body body) {
  return loop_over(body, &Body::operator());
}

using T = const Tensor&;

/// Each takes the C function's parameters, and gives its first result.
std::map<std::string, Loop, std::less<>> make_loops() {
  return {
      {"relu", loop([](T t) { return at::relu(t); })},
      {"sigmoid", loop([](T t) { return at::sigmoid(t); })},
      {"tanh_op", loop([](T t) { return at::tanh(t); })},
      {"gelu", loop([](T t) { return at::gelu(t); })},
      {"silu", loop([](T t) { return at::silu(t); })},
      {"softmax", loop([](T t, Integer dim) { return at::softmax(t, dim); })},
      {"log_softmax", loop([](T t, Integer dim) { return at::log_softmax(t, dim); })},
      {"add", loop([](T a, T b) { return at::add(a, b); })},
      {"mul", loop([](T a, T b) { return at::mul(a, b); })},
      {"div", loop([](T a, T b) { return at::div(a, b); })},
      {"lerp", loop([](T a, T b, double weight) { return at::lerp(a, b, weight); })},
      {"addcmul", loop([](T t, T a, T b, double value) { return at::addcmul(t, a, b, value); })},
      {"exp", loop([](T t) { return at::exp(t); })},
      {"log", loop([](T t) { return at::log(t); })},
      {"sqrt", loop([](T t) { return at::sqrt(t); })},
      {"sum", loop([](T t) { return at::sum(t); })},
      {"var", loop([](T t) { return at::var(t); })},
      {"norm", loop([](T t) { return at::linalg_vector_norm(t); })},
      {"mean_dim",
       loop([](T t, Integer dim, Integer keep) { return at::mean(t, dim, keep != 0); })},
      {"cumsum", loop([](T t, Integer dim) { return at::cumsum(t, dim); })},
      {"matmul", loop([](T a, T b) { return at::matmul(a, b); })},
      {"linear", loop([](T input, T weight, T bias) { return at::linear(input, weight, bias); })},
      {"scaled_dot_product_attention",
       loop([](T query, T key, T value, T mask, double dropout, Integer causal, double scale) {
         return at::scaled_dot_product_attention(
             query, key, value, mask.defined() ? Optional(mask) : std::nullopt, dropout,
             causal != 0, scale > 0 ? std::optional(scale) : std::nullopt);
       })},
      {"conv2d", loop([](T input, T weight, T bias, Pair stride, Pair padding, Pair dilation,
                         Integer groups) {
         return at::conv2d(input, weight, bias, stride.values, padding.values, dilation.values,
                           groups);
       })},
      {"max_pool2d",
       loop([](T input, Pair kernel, Pair stride, Pair padding, Pair dilation, Integer ceil) {
         return at::max_pool2d(input, kernel.values, stride.values, padding.values, dilation.values,
                               ceil != 0);
       })},
      {"native_layer_norm", loop([](T input, T weight, T bias, Integer size, double eps) {
         return std::get<0>(at::native_layer_norm(input, size, weight, bias, eps));
       })},
      {"group_norm", loop([](T input, Integer groups, T weight, T bias, double eps) {
         return at::group_norm(input, groups, weight, bias, eps);
       })},
      {"mse_loss", loop([](T pred, T target, Integer reduction) {
         return at::mse_loss(pred, target, reduction);
       })},
      {"cross_entropy_loss",
       loop([](T pred, T target, Integer reduction, Integer ignored, double smoothing) {
         return at::cross_entropy_loss(pred, target, {}, reduction, ignored, smoothing);
       })},
      {"index_select",
       loop([](T t, Integer dim, T index) { return at::index_select(t, dim, index); })},
      {"gather", loop([](T t, Integer dim, T index) { return at::gather(t, dim, index); })},
      {"cat", loop([](at::TensorList tensors, Integer dim) { return at::cat(tensors, dim); })},
      {"flip", loop([](T t, at::IntArrayRef dims) { return at::flip(t, dims); })},
      {"transpose", loop([](T t, Integer from, Integer to) { return at::transpose(t, from, to); })},
      {"deep_clone", loop([](T t) { return at::clone(t); })},
      {"topk", loop([](T t, Integer k, Integer dim, Integer largest, Integer sorted) {
         return std::get<0>(at::topk(t, k, dim, largest != 0, sorted != 0));
       })},
  };
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* assay_aten_repeat(const char* op,
                                                                        const Slot* slots,
                                                                        Integer count,
                                                                        double* digest) {
  static const auto loops = make_loops();
  static std::string message;
  const auto found = loops.find(op);
  if (found == loops.end()) {
    return "unsupported: no direct call is written for this op";
  }
  try {
    found->second(slots, count, digest);
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

static_assert(std::is_same_v<decltype(&assay_aten_repeat), AtenRepeat>);

}  // namespace assay::perf
