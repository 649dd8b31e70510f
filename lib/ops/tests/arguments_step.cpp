#include <array>
#include <functional>
#include <limits>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

/// Valid arguments for one parameter, of which a test spoils one at a time.
struct StepArguments {
  AssayTensor param;
  AssayTensor grad;
  AssayTensor exp_avg;
  AssayTensor exp_avg_sq;
  AssayTensor step;
  AssayTensor lr;
  AssayTensor scale;
  AssayTensor good_steps;
  AssayTensor found_inf;
  double momentum = 0.9;
  int buffer_count = 1;
  double backoff = 0.5;
  int64_t interval = 1;
};

char* sgd(const StepArguments& a) {
  return assay_capturable_sgd_(&a.param, &a.grad, &a.exp_avg, a.buffer_count, 1, a.lr, a.momentum,
                               0, a.found_inf);
}

char* adam(const StepArguments& a) {
  return assay_capturable_adam_(&a.param, &a.grad, &a.exp_avg, &a.exp_avg_sq, &a.step, 1, a.lr, 0.9,
                                0.999, 1e-8, 0, a.found_inf);
}

char* update_scale(const StepArguments& a) {
  return assay_update_loss_scale_(a.scale, a.good_steps, a.found_inf, 2, a.backoff, a.interval);
}

class TrainingStep : public CTest {
 protected:
  template <class Value>
  [[nodiscard]] StepArguments with(Value StepArguments::* member, Value value) const {
    StepArguments changed = valid_;
    changed.*member = value;
    return changed;
  }

  void expect_untouched() const {
    for (AssayTensor t : {valid_.param, valid_.grad, valid_.exp_avg, valid_.exp_avg_sq}) {
      EXPECT_EQ(values(t), (Values{1, 1}));
    }
    for (AssayTensor t : {valid_.step, valid_.scale, valid_.good_steps}) {
      EXPECT_EQ(values(t), Values{1});
    }
  }

  /// Whether backward refuses a graph that saved `t` before `write` ran.
  testing::AssertionResult is_noticed(AssayTensor t, const std::function<char*()>& write) {
    AssayTensor weight = call(assay_set_requires_grad, tensor({2}), 1);
    AssayTensor loss = call(assay_sum, call(assay_mul, weight, t));
    EXPECT_EQ(message_of(write()), "");
    return refused(assay_backward(loss), "modified by an inplace operation");
  }

  StepArguments valid_{.param = tensor({2}),
                       .grad = tensor({2}),
                       .exp_avg = tensor({2}),
                       .exp_avg_sq = tensor({2}),
                       .step = tensor({}),
                       .lr = tensor({}, {0.1}),
                       .scale = tensor({}),
                       .good_steps = tensor({}, {1}, ASSAY_I32),
                       .found_inf = tensor({}, {0})};
};

using Args = StepArguments;

TEST_F(TrainingStep, OptimizersRefuseWhatTheKernelsWouldMisread) {
  for (const auto optimizer : {sgd, adam}) {
    EXPECT_TRUE(refused(optimizer(with(&Args::grad, tensor({1}))), "grads[0] to have shape [2]"));
    EXPECT_TRUE(refused(optimizer(with(&Args::exp_avg, tensor({1}))), "[0] to have shape [2]"));
    EXPECT_TRUE(refused(optimizer(with(&Args::exp_avg, valid_.param)), "to be apart"));
    EXPECT_TRUE(refused(optimizer(with(&Args::lr, tensor({}, {1}, ASSAY_F64))), "lr to be f32"));
    EXPECT_TRUE(refused(optimizer(with(&Args::lr, tensor({}, {-1}))), "lr to be at least 0"));
    EXPECT_TRUE(refused(optimizer(with(&Args::found_inf, tensor({0}))), "found_inf to have rank"));
  }
  EXPECT_TRUE(refused(sgd(with(&Args::buffer_count, 0)), "1 momentum_buffers"));
  EXPECT_TRUE(refused(sgd(with(&Args::momentum, 0.0)), "0 momentum_buffers"));
  EXPECT_TRUE(refused(adam(with(&Args::step, valid_.good_steps)), "steps[0] to be f32"));
  EXPECT_TRUE(refused(adam(with(&Args::step, tensor({}, {-1}))), "steps[0] to be at least 0"));
  EXPECT_TRUE(refused(adam(with(&Args::step, valid_.lr)), "steps[0] and lr to be apart"));
  expect_untouched();
}

TEST_F(TrainingStep, LossScalingRefusesBadControls) {
  constexpr int64_t kPastI32 = int64_t{std::numeric_limits<int32_t>::max()} + 1;
  EXPECT_TRUE(refused(update_scale(with(&Args::good_steps, valid_.step)), "good_steps to be i32"));
  EXPECT_TRUE(refused(update_scale(with(&Args::scale, tensor({}, {0}))), "scale to be positive"));
  EXPECT_TRUE(refused(update_scale(with(&Args::found_inf, valid_.scale)), "to be apart"));
  EXPECT_TRUE(refused(update_scale(with(&Args::backoff, 2.0)), "backoff"));
  EXPECT_TRUE(refused(update_scale(with(&Args::interval, kPastI32)), "interval"));
  EXPECT_TRUE(refused(assay_unscale_grads_(&valid_.grad, 1, tensor({2}), out()), "rank 0"));
  expect_untouched();
}

TEST_F(TrainingStep, AGradientIsNotScaledTwice) {
  const std::array twice{valid_.grad, valid_.grad};
  EXPECT_TRUE(refused(assay_clip_grads_(twice.data(), 2, 0.5, out()), "grads[0] and grads[1]"));
  EXPECT_TRUE(refused(assay_unscale_grads_(twice.data(), 2, tensor({}, {2}), out()),
                      "grads[0] and grads[1]"));
  expect_untouched();
}

TEST_F(TrainingStep, AWriteBetweenForwardAndBackwardIsNoticed) {
  for (AssayTensor t : {valid_.param, valid_.exp_avg}) {
    EXPECT_TRUE(is_noticed(t, [&] { return sgd(valid_); }));
  }
  for (AssayTensor t : {valid_.param, valid_.exp_avg_sq, valid_.step}) {
    EXPECT_TRUE(is_noticed(t, [&] { return adam(valid_); }));
  }
  EXPECT_TRUE(is_noticed(valid_.scale, [&] { return update_scale(valid_); }));
}

TEST_F(TrainingStep, UpdatesALeafThatRequiresGrad) {
  AssayTensor leaf = call(assay_set_requires_grad, tensor({2}), 1);
  Args args = with(&Args::param, leaf);
  args.lr = tensor({}, {0.25});
  args.momentum = 1;
  EXPECT_EQ(message_of(sgd(args)), "");
  EXPECT_EQ(values(leaf), (Values{0.5, 0.5}));
}

}  // namespace
}  // namespace assay::ops::test
