#include <array>
#include <cmath>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

using Workarounds = CTest;

TEST_F(Workarounds, WideningKeepsTheDtypeAndRoundsOnce) {
  AssayTensor loss = call(assay_smooth_l1_loss, tensor({1}, {400}, ASSAY_F16),
                          tensor({1}, {0}, ASSAY_F16), 0, 800);
  EXPECT_EQ(assay_dtype(loss), ASSAY_F16);
  EXPECT_EQ(values(loss), Values{100});
  EXPECT_EQ(values(call(assay_pow_scalar, tensor({1}, {-1}, ASSAY_BF16), 257)), Values{-1});
  EXPECT_EQ(values(call(assay_normalize, tensor({2}, {0}, ASSAY_F16), 2, 0)), (Values{0, 0}));
}

TEST_F(Workarounds, WideningReachesTheGradients) {
  constexpr int64_t kRows = 4096;
  AssayTensor bias = call(assay_set_requires_grad, tensor({2}, {0}, ASSAY_BF16), 1);
  const auto layer_norm = [&](AssayTensor input, AssayTensor* output) {
    AssayTensor mean = nullptr;
    AssayTensor rstd = nullptr;
    char* message = assay_native_layer_norm(input, nullptr, bias, 2, 1e-5, output, &mean, &rstd);
    assay_free_tensor(mean);
    assay_free_tensor(rstd);
    return message;
  };
  AssayTensor output = call(layer_norm, tensor({kRows, 2}, {1, -1}, ASSAY_BF16));
  EXPECT_EQ(message_of(assay_backward(call(assay_sum, output))), "");
  EXPECT_EQ(values(call(assay_grad, bias)), (Values{kRows, kRows}));
}

TEST_F(Workarounds, WideningLeavesPromotionAndAutocastToLibtorch) {
  AssayTensor half = tensor({1, 2}, {1}, ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_smooth_l1_loss, half, tensor({1, 2}), 0, 1)), ASSAY_F32);
  AssayAutocastGuard guard = assay_autocast_guard_new(ASSAY_CPU, ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_cross_entropy_loss, half, indices({0}), 1, -100, 0)), ASSAY_F32);
  assay_autocast_guard_delete(guard);
}

TEST_F(Workarounds, WideningGoesOnWhereAutocastDoesNotCast) {
  AssayAutocastGuard guard = assay_autocast_guard_new(ASSAY_CPU, ASSAY_BF16);
  AssayTensor logs = call(assay_log_softmax, tensor({70000}, {0}, ASSAY_F16), 0);
  EXPECT_EQ(assay_dtype(logs), ASSAY_F16);
  EXPECT_NEAR(values(logs).front(), -std::log(70000), 0.01);
  EXPECT_EQ(values(call(assay_normalize, tensor({2}, {0}, ASSAY_F16), 2, 0)), (Values{0, 0}));
  EXPECT_EQ(values(call(assay_index_add, tensor({1}, {0}, ASSAY_BF16), 0, indices(Values(1000, 0)),
                        tensor({1000}, {1}, ASSAY_BF16))),
            Values{1000});
  assay_autocast_guard_delete(guard);
}

TEST_F(Workarounds, AutocastDecidesTheDtypeOfTheOpsThatItCasts) {
  AssayTensor t = call(assay_set_requires_grad, tensor({1, 1, 2}, {1}, ASSAY_F16), 1);
  AssayTensor slope = call(assay_set_requires_grad, tensor({1}, {1}, ASSAY_F16), 1);
  AssayTensor image = tensor({1, 1, 1, 2}, {0}, ASSAY_F16);
  AssayAutocastGuard guard = assay_autocast_guard_new(ASSAY_CPU, ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_linear, t, tensor({1, 2}, {1}, ASSAY_F16), nullptr)),
            ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_conv1d, t, t, nullptr, 1, 0, 1, 1)), ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_prelu, t, slope)), ASSAY_BF16);
  EXPECT_EQ(assay_dtype(call(assay_prod, t)), ASSAY_F32);
  EXPECT_EQ(assay_dtype(call(assay_cdist, t, t, 2)), ASSAY_F32);
  EXPECT_EQ(assay_dtype(call(assay_grid_sample, image, image, 0, 0, 0)), ASSAY_F32);
  EXPECT_EQ(assay_dtype(call(assay_pad_mode, t, Shape{1, 1}.data(), 2, 1, 0)), ASSAY_F32);
  assay_autocast_guard_delete(guard);
}

TEST_F(Workarounds, LstmTakesF32UnderAutocast) {
  const std::array params{tensor({4, 1}), tensor({4, 1}), tensor({4}), tensor({4})};
  const auto lstm = [&](AssayTensor t, AssayTensor* output) {
    AssayTensor h_n = nullptr;
    AssayTensor c_n = nullptr;
    char* message = assay_lstm(t, t, t, params.data(), 4, 1, false, false, output, &h_n, &c_n);
    assay_free_tensor(h_n);
    assay_free_tensor(c_n);
    return message;
  };
  AssayTensor expected = call(lstm, tensor({1, 1, 1}));
  AssayAutocastGuard guard = assay_autocast_guard_new(ASSAY_CPU, ASSAY_BF16);
  AssayTensor output = call(lstm, tensor({1, 1, 1}));
  assay_autocast_guard_delete(guard);
  ASSERT_EQ(assay_dtype(output), ASSAY_BF16);
  EXPECT_NEAR(values(output).front(), values(expected).front(), 0.02);
}

TEST_F(Workarounds, FillAndCopyRoundOnce) {
  constexpr double kAboveMidpoint = 1 + 0x1p-11 + 0x1p-40;
  AssayTensor filled = tensor({2}, {0}, ASSAY_F16);
  AssayTensor copied = tensor({2}, {0}, ASSAY_F16);
  EXPECT_EQ(message_of(assay_fill_(filled, kAboveMidpoint)), "");
  EXPECT_EQ(message_of(assay_copy_(copied, tensor({1}, {kAboveMidpoint}, ASSAY_F64), 0)), "");
  EXPECT_EQ(values(filled), Values(2, 1 + 0x1p-10));
  EXPECT_EQ(values(copied), Values(2, 1 + 0x1p-10));
}

TEST_F(Workarounds, IntegersAreComparedExactly) {
  constexpr double kLastExact = 0x1p24;
  AssayTensor t = tensor({2}, {kLastExact + 1, kLastExact}, ASSAY_I32);
  EXPECT_EQ(values(call(assay_eq_scalar, t, kLastExact)), (Values{0, 1}));
  EXPECT_EQ(values(call(assay_ge_scalar, t, kLastExact + 0.5)), (Values{1, 0}));
  EXPECT_EQ(values(call(assay_lt_scalar, t, 1e30)), (Values{1, 1}));
  EXPECT_EQ(values(call(assay_ne_scalar, t, NAN)), (Values{1, 1}));
  assay_set_workarounds(0);
  EXPECT_EQ(values(call(assay_eq_scalar, t, kLastExact)), (Values{1, 1}));
}

TEST_F(Workarounds, AdamFollowsStrides) {
  AssayTensor storage = tensor({8}, {0}, ASSAY_F64);
  AssayTensor param = view(storage, {2, 2}, {4, 2});
  AssayTensor grad = view(tensor({4}, {1, -1}, ASSAY_F64), {2, 2}, {1, 2});
  AssayTensor exp_avg = tensor({2, 2}, {0}, ASSAY_F64);
  AssayTensor exp_avg_sq = tensor({2, 2}, {0}, ASSAY_F64);
  const int64_t step = 1;
  // With no averaging, a step is the sign of the gradient.
  EXPECT_EQ(message_of(assay_fused_adam_(&param, &grad, &exp_avg, &exp_avg_sq, 1, 1, 0, 0, 0, 0,
                                         &step, nullptr, nullptr)),
            "");
  EXPECT_EQ(values(storage), (Values{-1, 0, -1, 0, 1, 0, 1, 0}));
  EXPECT_EQ(values(exp_avg), (Values{1, 1, -1, -1}));
}

}  // namespace
}  // namespace assay::ops::test
