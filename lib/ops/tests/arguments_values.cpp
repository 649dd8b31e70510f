#include <array>
#include <cmath>
#include <limits>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

using ValueChecks = CTest;

constexpr int64_t kHuge = int64_t{1} << 62;

TEST_F(ValueChecks, RefuseImpossibleSizes) {
  const Shape negative{2, -1};
  const Shape overflowing{kHuge, 4};
  EXPECT_TRUE(refused(assay_zeros(negative.data(), 2, ASSAY_F32, ASSAY_CPU, 0, out()), "shape"));
  EXPECT_TRUE(
      refused(assay_ones(overflowing.data(), 2, ASSAY_F32, ASSAY_CPU, 0, out()), "overflow"));
  EXPECT_TRUE(refused(assay_repeat(tensor({4}), &kHuge, 1, out()), "repeats"));
  const int64_t two = 2;
  const float one = 1;
  EXPECT_TRUE(refused(assay_from_bytes(&one, 4, &two, 1, ASSAY_F32, ASSAY_CPU, 0, out()),
                      "nbytes to be 8"));
  EXPECT_TRUE(refused(assay_as_strided(tensor({4}), &two, 1, &kHuge, 0, out()), "[as_strided]"));
  EXPECT_TRUE(refused(assay_as_strided(tensor({4}), &two, 1, &two, 2, out()), "[as_strided]"));
}

TEST_F(ValueChecks, RefuseModesOutOfRange) {
  AssayTensor image = tensor({1, 1, 2, 2});
  const Shape pair{1, 1};
  EXPECT_TRUE(refused(assay_mse_loss(image, image, 3, out()), "reduction"));
  EXPECT_TRUE(refused(assay_pad_mode(image, pair.data(), 2, 4, 0, out()), "mode"));
  EXPECT_TRUE(refused(assay_interpolate(image, pair.data(), 2, -1, 0, out()), "mode"));
  EXPECT_TRUE(refused(assay_grid_sample(image, image, 0, 3, 0, out()), "padding_mode"));
  EXPECT_TRUE(
      refused(assay_embedding_bag(tensor({2, 2}), indices({0}), indices({0}), 3, out()), "mode"));
}

TEST_F(ValueChecks, RefuseZeroStridesGroupsAndFactors) {
  AssayTensor t = tensor({1, 1, 4});
  EXPECT_TRUE(refused(assay_conv1d(t, t, nullptr, 0, 0, 1, 1, out()), "stride"));
  EXPECT_TRUE(refused(assay_conv_transpose1d(t, t, nullptr, 1, 0, 0, 1, 0, out()), "groups"));
  EXPECT_TRUE(refused(assay_max_pool1d(t, 2, 0, 0, 1, 0, out()), "stride"));
  EXPECT_TRUE(refused(assay_group_norm(t, 0, nullptr, nullptr, 1e-5, out()), "num_groups"));
  EXPECT_TRUE(refused(assay_pixel_shuffle(t, 0, out()), "factor"));
}

TEST_F(ValueChecks, RefuseADoubleThatAnIntegerTensorCannotHold) {
  AssayTensor t = tensor({1}, {1}, ASSAY_I32);
  EXPECT_TRUE(refused(assay_full_like(t, NAN, out()), "value to be a whole number"));
  EXPECT_TRUE(refused(assay_masked_fill(t, t, 0x1p31, out()), "value to be a whole number"));
  EXPECT_TRUE(refused(assay_addcmul(t, t, t, NAN, out()), "value to be a whole number"));
  EXPECT_TRUE(refused(assay_arange(0, 2, 0.5, ASSAY_I64, ASSAY_CPU, 0, out()), "step"));
  EXPECT_EQ(values(call(assay_arange, 0, 2.5, 1, ASSAY_I64, ASSAY_CPU, 0)), (Values{0, 1, 2}));
  EXPECT_TRUE(refused(assay_randperm(258, ASSAY_BF16, ASSAY_CPU, 0, out()), "bf16"));
}

TEST_F(ValueChecks, TruncateAFillValueForAnIntegerTensor) {
  AssayTensor t = tensor({1}, {1}, ASSAY_I32);
  EXPECT_EQ(values(call(assay_full, Shape{1}.data(), 1, 2.7, ASSAY_I64, ASSAY_CPU, 0)), Values{2});
  EXPECT_EQ(values(call(assay_full_like, t, -2.7)), Values{-2});
  EXPECT_EQ(values(call(assay_masked_fill, t, t, 2.7)), Values{2});
  EXPECT_EQ(values(call(assay_pad, t, Shape{1, 0}.data(), 2, -0.5)), (Values{0, 1}));
}

TEST_F(ValueChecks, AcceptTheMixedDtypesThatPyTorchDoes) {
  AssayTensor half = tensor({2}, {0}, ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_bce_with_logits_loss, half, tensor({2}), 1)), ASSAY_F32);
  EXPECT_EQ(assay_dtype(call(assay_bce_with_logits_loss, tensor({2}), half, 1)), ASSAY_BF16);
  AssayTensor between =
      call(assay_lerp_tensor, half, tensor({2}, {8}, ASSAY_BF16), tensor({}, {0.25}));
  EXPECT_EQ(assay_dtype(between), ASSAY_BF16);
  EXPECT_EQ(values(between), (Values{2, 2}));
  EXPECT_TRUE(refused(assay_lerp_tensor(half, half, tensor({2}), out()), "weight to be bf16"));
}

TEST_F(ValueChecks, IntegerRemaindersDoNotTrap) {
  AssayTensor lowest = tensor({1}, {std::numeric_limits<int32_t>::min()}, ASSAY_I32);
  AssayTensor minus_one = tensor({1}, {-1}, ASSAY_I32);
  EXPECT_EQ(values(call(assay_fmod_tensor, lowest, minus_one)), Values{0});
  EXPECT_EQ(values(call(assay_remainder_tensor, lowest, minus_one)), Values{0});
  EXPECT_TRUE(refused(assay_fmod_tensor(lowest, indices({0}), out()), "b to hold no zero"));
}

TEST_F(ValueChecks, RefuseABiasOfAnotherDtype) {
  AssayTensor t = tensor({1, 1, 4});
  EXPECT_TRUE(
      refused(assay_conv_transpose1d(t, t, indices({1}), 1, 0, 0, 1, 1, out()), "bias to be f32"));
}

TEST_F(ValueChecks, WhatPassesForwardHasAGradient) {
  const auto gradient = [&](const auto& op) {
    AssayTensor x = call(assay_set_requires_grad, tensor({2}, {2}), 1);
    EXPECT_EQ(message_of(assay_backward(call(assay_sum, op(x)))), "");
    return values(call(assay_grad, x));
  };
  AssayTensor ones = tensor({2});
  const auto scatter_one = [&](AssayTensor x) {
    return call(assay_scatter_add, ones, 0, indices({1}), x);
  };
  const auto wider_target = [&](AssayTensor x) {
    return call(assay_mse_loss, x, tensor({2}, {0}, ASSAY_F64), 2);
  };
  const auto integer_divisor = [&](AssayTensor x) {
    return call(assay_addcdiv, ones, x, indices({2, 4}), 1);
  };
  EXPECT_EQ(gradient(scatter_one), (Values{1, 0}));
  EXPECT_EQ(gradient(wider_target), (Values{4, 4}));
  EXPECT_EQ(gradient(integer_divisor), (Values{0.5, 0.25}));
}

TEST_F(ValueChecks, RefuseIndicesOutOfRange) {
  AssayTensor table = tensor({2, 3});
  EXPECT_TRUE(refused(assay_embedding(table, indices({2}), -1, 0, 0, out()), "values of indices"));
  EXPECT_TRUE(refused(assay_index_select(table, 0, indices({-1}), out()), "values of index"));
  EXPECT_TRUE(refused(assay_nll_loss(table, indices({0, 3}), 1, -100, out()), "values of target"));
  for (const Values& offsets : {Values{1}, Values{0, 3}, Values{0, 2, 1}}) {
    EXPECT_TRUE(refused(assay_embedding_bag(table, indices({0, 1}), indices(offsets), 0, out()),
                        "offsets"));
  }
}

TEST_F(ValueChecks, RefuseCtcLabelsAndLengthsOutOfRange) {
  AssayTensor log_probs = tensor({4, 1, 3}, {-1});
  const auto ctc = [&](double label, double frames, double labels) {
    return assay_ctc_loss(log_probs, indices({label}), indices({frames}), indices({labels}), 0, 1,
                          out());
  };
  EXPECT_TRUE(refused(ctc(3, 4, 1), "values of targets"));
  EXPECT_TRUE(refused(ctc(1, 5, 1), "input_lengths[0]"));
  EXPECT_TRUE(refused(ctc(1, 4, 2), "target_lengths[0]"));
}

TEST_F(ValueChecks, RefuseRnnOperandsOfAnotherSize) {
  const std::array params{tensor({8, 3}), tensor({8, 2}), tensor({8}), tensor({8})};
  AssayTensor state = tensor({1, 4, 2});
  const auto lstm = [&](AssayTensor input, AssayTensor c_0, int64_t layers) {
    return assay_lstm(input, state, c_0, params.data(), 4, layers, false, false, out(), out(),
                      out());
  };
  EXPECT_TRUE(refused(lstm(tensor({5, 4, 9}), state, 1), "input to have shape [5, 4, 3]"));
  EXPECT_TRUE(refused(lstm(tensor({5, 7, 3}), state, 1), "h_0 to have shape [1, 7, 2]"));
  EXPECT_TRUE(refused(lstm(tensor({5, 4, 3}), tensor({1, 1, 2}), 1), "c_0"));
  EXPECT_TRUE(refused(lstm(tensor({5, 4, 3}), state, 2), "params to hold 8"));
}

}  // namespace
}  // namespace assay::ops::test
