#include "runtime_support.hpp"

namespace assay::test {
namespace {

constexpr std::int64_t kLstm = 2;
constexpr std::int64_t kGru = 3;
constexpr std::int64_t kWidth = 2;

Tensor ramp(Span<std::int64_t> shape) {
  return linspace(-0.5, 0.7, empty(shape).numel(), DType::f64).reshape(shape).copy();
}

/// One layer's w_ih, w_hh, b_ih and b_hh.
std::vector<Tensor> weights(std::int64_t mode) {
  const std::int64_t rows = (mode == kLstm ? 4 : 3) * kWidth;
  return {ramp({rows, kWidth}), ramp({rows, kWidth}), ramp({rows}), ramp({rows})};
}

RnnParams cache(Span<Tensor> params, std::int64_t mode) {
  return rnn_params_create(params, mode, /*num_layers=*/1, /*batch_first=*/false, /*flatten=*/true);
}

Tensor input() { return ramp({3, 1, kWidth}); }
Tensor state() { return ramp({1, 1, kWidth}); }

Tensor run_lstm(const RnnParams& cached) {
  return lstm_cached(input(), state(), state(), cached, 1, false).output;
}
Tensor run_lstm(Span<Tensor> params) {
  return lstm(input(), state(), state(), params, 1, false, false).output;
}
Tensor run_gru(const RnnParams& cached) {
  return gru_cached(input(), state(), cached, 1, false).output;
}
Tensor run_gru(Span<Tensor> params) {
  return gru(input(), state(), params, 1, false, false).output;
}

using RuntimeRnn = RuntimeTest;

TEST_F(RuntimeRnn, CachedLstmParametersSeeLaterUpdates) {
  const std::vector<Tensor> params = weights(kLstm);
  const RnnParams cached = cache(params, kLstm);
  const Doubles before = values(run_lstm(cached));
  EXPECT_EQ(before, values(run_lstm(params)));
  foreach_add_scalar_(params, 0.25);
  EXPECT_NE(values(run_lstm(cached)), before);
  EXPECT_EQ(values(run_lstm(cached)), values(run_lstm(params)));
}

TEST_F(RuntimeRnn, CachedGruParametersSeeLaterUpdates) {
  const std::vector<Tensor> params = weights(kGru);
  const RnnParams cached = cache(params, kGru);
  const Doubles before = values(run_gru(cached));
  params[1] *= 2;
  EXPECT_NE(values(run_gru(cached)), before);
  EXPECT_EQ(values(run_gru(cached)), values(run_gru(params)));
}

TEST_F(RuntimeRnn, TheCacheOutlivesTheCallersHandles) {
  const RnnParams cached = cache(weights(kGru), kGru);
  EXPECT_EQ(values(run_gru(cached)), values(run_gru(weights(kGru))));
}

TEST_F(RuntimeRnn, GradientsReachTheWeightsAfterTheCacheIsFreed) {
  const std::vector<Tensor> params = weights(kGru);
  params[0].set_requires_grad(true);
  run_gru(params).sum().backward();
  const Doubles expected = values(params[0].grad());
  params[0].zero_grad_set_to_none();

  const Tensor loss = run_gru(cache(params, kGru)).sum();
  loss.backward();
  EXPECT_EQ(values(params[0].grad()), expected);
}

TEST_F(RuntimeRnn, RefusesAnUnknownModeOrAShortList) {
  const std::vector<Tensor> params = weights(kGru);
  EXPECT_TRUE(refuses("mode", [&] { cache(params, 7); }));
  EXPECT_TRUE(refuses("[rnn_params_create]", [&] { cache(std::span(params).first(3), kGru); }));
}

TEST_F(RuntimeRnn, ACacheServesOnlyItsOwnModeAndDepth) {
  const RnnParams cached = cache(weights(kGru), kGru);
  EXPECT_TRUE(refuses("[lstm_cached]", [&] { run_lstm(cached); }));
  EXPECT_TRUE(refuses("[gru_cached]",
                      [&] { gru_cached(input(), ramp({2, 1, kWidth}), cached, 2, false); }));
  EXPECT_TRUE(refuses("[gru_cached]", [] { run_gru(RnnParams()); }));
}

TEST_F(RuntimeRnn, FreeingNullDoesNothing) {
  c_api().rnn_params_free(nullptr);
  EXPECT_EQ(c_api().last_error(), nullptr);
}

}  // namespace
}  // namespace assay::test
