// Workarounds that no case reaches: those under autocast, and attention with dropout.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "api/tests/support.hpp"

namespace assay::test {
namespace {

constexpr Device kSim = Device::plugin();

class SimWorkarounds : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(dlopen(ASSAY_SIM_LIBRARY, RTLD_NOW), nullptr) << dlerror(); }
};

Tensor floats(const Doubles& data, const Integers& shape, Device device = kSim) {
  return from_values(data, shape, device).to_dtype(DType::f32);
}

void expect_near(const Tensor& got, const Doubles& want, double tolerance) {
  const Doubles all = values(got);
  ASSERT_EQ(all.size(), want.size());
  for (std::size_t i = 0; i < want.size(); ++i) {
    EXPECT_NEAR(all[i], want[i], tolerance) << "element " << i;
  }
}

TEST_F(SimWorkarounds, AttentionUnderAutocastKeepsTheScoresOfAMaskedRow) {
  const double weight = 1 / (1 + std::numbers::e);
  for (const Device device : {Device::cpu(), kSim}) {
    for (const DType half : {DType::f16, DType::bf16}) {
      const Tensor key = floats({0, 1}, {1, 1, 2, 1}, device);
      const Tensor value = floats({0, 1}, {1, 1, 2, 1}, device).set_requires_grad(true);
      const Autocast autocast(device.type, half);
      const Tensor result =
          scaled_dot_product_attention(floats({1}, {1, 1, 1, 1}, device), key, value,
                                       floats({-1e9, -1e9}, {1, 2}, device), 0, false, 0);
      EXPECT_EQ(result.dtype(), half);
      expect_near(result, {1 - weight}, 0x1p-7);
      result.sum().backward();
      expect_near(value.grad(), {weight, 1 - weight}, 0x1p-7);
    }
  }
}

TEST_F(SimWorkarounds, AttentionUnderAutocastHasWeightsThatAddUpAtLargeScores) {
  for (const Device device : {Device::cpu(), kSim}) {
    const Tensor key = full({1, 1, 4, 4}, 32768, DType::f32, device);
    const Tensor value = ones({1, 1, 4, 4}, DType::f32, device).set_requires_grad(true);
    const Autocast autocast(device.type, DType::bf16);
    scaled_dot_product_attention(key, key, value, {}, 0, false, 0).sum().backward();
    EXPECT_EQ(values(value.grad()), Doubles(16, 1));
  }
}

TEST_F(SimWorkarounds, AttentionDifferentiatesTheWeightsThatItDropped) {
  // More queries than one block holds. With these values, the result is the weights.
  constexpr std::int64_t kQueries = 1500;
  constexpr std::int64_t kKeys = 4;
  const Tensor value = eye(kKeys, DType::f64, kSim).set_requires_grad(true);
  const Tensor mask = zeros({kQueries, kKeys}, DType::f64, kSim).set_requires_grad(true);
  manual_seed(1);
  const Tensor weights = scaled_dot_product_attention(
      zeros({kQueries, 1}, DType::f64, kSim), zeros({kKeys, 1}, DType::f64, kSim), value, mask,
      /*dropout_p=*/0.75, false, 0);
  const Doubles all = values(weights);
  const auto kept = std::ranges::count(all, 1);
  EXPECT_EQ(kept + std::ranges::count(all, 0), kQueries * kKeys);
  EXPECT_NEAR(static_cast<double>(kept) / (kQueries * kKeys), 0.25, 0.04);
  weights.sum().backward();
  expect_near(value.grad().mean_dim(1, false), values(weights.sum_dim(0, false)), 1e-9);
  expect_near(mask.grad(), values(weights - weights.mean_dim(1, true)), 1e-12);
}

// Under autocast the norms take the way that CUDA's f32 takes.

constexpr double kOffset = 0x1p23;

Tensor offset_channels() {
  return floats({kOffset, kOffset + 1, kOffset + 1, -kOffset, -kOffset + 1, -kOffset + 1},
                {1, 2, 3});
}

const Doubles& standard_channels() {
  constexpr double kRoot = std::numbers::sqrt2;
  static const Doubles kValues{-kRoot, kRoot / 2, kRoot / 2, -kRoot, kRoot / 2, kRoot / 2};
  return kValues;
}

TEST_F(SimWorkarounds, LayerAndGroupNormUnderAutocastTakeAnOffsetOff) {
  const Autocast autocast(DeviceType::plugin, DType::bf16);
  const auto layer = native_layer_norm(offset_channels(), {}, {}, 3, 1e-6);
  expect_near(layer.output, standard_channels(), 1e-5);
  expect_near(layer.mean, {kOffset + (2.0 / 3), -kOffset + (2.0 / 3)}, 0.5);
  expect_near(group_norm(offset_channels(), 2, {}, {}, 1e-6), standard_channels(), 1e-5);
}

TEST_F(SimWorkarounds, RunningNormsUnderAutocastTakeAnOffsetOffAndUpdateSteppedStatistics) {
  const Autocast autocast(DeviceType::plugin, DType::bf16);
  for (const auto norm : std::array{batch_norm, instance_norm}) {
    const Tensor input = offset_channels().set_requires_grad(true);
    const Tensor statistics = floats({0, 1, 0, 1}, {2, 2});
    const Tensor output =
        norm(input, {}, {}, statistics.select(1, 0), statistics.select(1, 1), true, 0.5, 1e-6);
    expect_near(output, standard_channels(), 1e-5);
    expect_near(statistics.select(1, 0), {(kOffset + 1) / 2, (1 - kOffset) / 2}, 0.25);
    expect_near(statistics.select(1, 1), {2.0 / 3, 2.0 / 3}, 1e-6);
    output.backward_with(floats({0, 1, 0, 0, 0, 1}, {1, 2, 3}));
    const double slope = 0.75 * std::numbers::sqrt2;
    expect_near(input.grad(), {0, slope, -slope, 0, -slope, slope}, 1e-4);

    const Tensor means = floats({kOffset - 1, -kOffset - 1}, {2});
    expect_near(norm(input, {}, {}, means, floats({9, 9}, {2}), false, 0.5, 1e-6),
                {1.0 / 3, 2.0 / 3, 2.0 / 3, 1.0 / 3, 2.0 / 3, 2.0 / 3}, 1e-5);
  }
}

}  // namespace
}  // namespace assay::test
