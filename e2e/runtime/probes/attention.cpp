// A case that asks for gradients asks for the mask's too, and cuDNN refuses such a mask. So only
// this probe reaches its masked backward pass.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "e2e/runtime/probes/probes.hpp"

namespace assay::property::runtime {
namespace {

constexpr std::int64_t kHead = 64;
constexpr std::array kOutputNames = {"result", "query's gradient", "key's gradient",
                                     "value's gradient"};

struct Attention {
  std::int64_t length;
  /// The first feature of every key. That of a query is 32, so the scores move by 4 times this.
  float key_feature;
};

/// Without the op, which a forced back end would refuse on the CPU.
Tensor by_formula(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask) {
  const Tensor scores = linear(query, key.reshape({-1, kHead}), {}).div_scalar(std::sqrt(kHead));
  return linear(softmax(add(scores, mask), -1), value.reshape({-1, kHead}).transpose(0, 1), {});
}

/// The result and the gradients, in the order of their names.
std::array<Tensor, 4> attend(const Attention& call, DType dtype, Device device) {
  const std::array<std::int64_t, 4> shape = {1, 1, call.length, kHead};
  const auto operand = [&](unsigned seed, float first_feature) {
    auto values = small_integers(shape, seed, Device::cpu()).to_vector<float>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = i % kHead == 0 ? first_feature : values[i] / 4;
    }
    return from_values(values, shape, device).to_dtype(dtype);
  };
  std::vector<float> causal(call.length * call.length);
  for (std::int64_t i = 0; i < std::ssize(causal); ++i) {
    causal[i] = i % call.length > i / call.length ? -std::numeric_limits<float>::infinity() : 0;
  }
  const Tensor mask = from_values(causal, {call.length, call.length}, device).to_dtype(dtype);
  const Tensor query = operand(1, 32).set_requires_grad(true);
  const Tensor key = operand(2, call.key_feature).set_requires_grad(true);
  const Tensor value = operand(3, 1).set_requires_grad(true);
  const Tensor result = dtype == DType::f64
                            ? by_formula(query, key, value, mask)
                            : scaled_dot_product_attention(query, key, value, mask, 0, false, 0);
  result.backward_with(operand(4, 1));
  return {result, query.grad(), key.grad(), value.grad()};
}

/// The first feature must only be finite: its gradient is a sum of large terms that cancel.
void expect_close(const Tensor& got, const Tensor& want, const std::string& what) {
  const auto got_values = got.to_vector<double>();
  const auto want_values = want.to_vector<double>();
  expect(got_values.size() == want_values.size(), what + " has the wrong size");
  double largest = 0;
  double worst = 0;
  for (std::size_t i = 0; i < got_values.size(); ++i) {
    expect(std::isfinite(got_values[i]), what + " is not finite");
    if (i % kHead != 0) {
      largest = std::max(largest, std::abs(want_values[i]));
      worst = std::max(worst, std::abs(got_values[i] - want_values[i]));
    }
  }
  constexpr double kEightUlpsOfBf16 = 0x1p-4;
  expect(worst <= kEightUlpsOfBf16 * largest,
         fmt::format("{} is off by {}, among values up to {}", what, worst, largest));
}

void check_attention(const Attention& call, Device gpu) {
  const auto want = attend(call, DType::f64, Device::cpu());
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const auto got = attend(call, dtype, gpu);
    for (std::size_t i = 0; i < got.size(); ++i) {
      expect_close(got[i], want[i],
                   fmt::format("in {}, with {} keys and scores near {}, the {}",
                               dtype == DType::f16 ? "f16" : "bf16", call.length,
                               4 * call.key_feature, kOutputNames[i]));
    }
  }
}

}  // namespace

void probe_constant_mask(Device gpu) {
  // cuDNN has tiles of 128 keys, and exp(89) overflows f32.
  for (const std::int64_t length : {40, 64, 128, 192}) {
    check_attention({length, 0}, gpu);
    check_attention({length, -30}, gpu);
  }
}

}  // namespace assay::property::runtime
