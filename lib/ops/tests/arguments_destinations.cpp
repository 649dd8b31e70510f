#include <array>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

using RefusedWrites = CTest;

TEST_F(RefusedWrites, LeaveAnOverlappingDestination) {
  AssayTensor base = tensor({4}, {1, 2, 3, 4});
  EXPECT_TRUE(refused(assay_add_scalar_(view(base, {3, 2}, {1, 1}), 1), "overlapping elements"));
  EXPECT_TRUE(refused(assay_add_(view(base, {3}, {1}, 1), view(base, {3}, {1})), "overlap"));
  EXPECT_EQ(values(base), (Values{1, 2, 3, 4}));
}

TEST_F(RefusedWrites, DoNotIncludeASourceWithGaps) {
  AssayTensor base = tensor({5}, {1, 2, 3, 4, 5});
  EXPECT_EQ(message_of(assay_add_(view(base, {2}, {2}, 2), view(base, {2}, {2}))), "");
  EXPECT_EQ(values(base), (Values{1, 2, 4, 4, 8}));
}

TEST_F(RefusedWrites, LeaveTheEarlierEntriesOfAList) {
  AssayTensor first = tensor({2});
  const auto add_to = [&](AssayTensor second, AssayTensor source, double alpha) {
    return assay_foreach_add_list_(std::array{first, second}.data(),
                                   std::array{tensor({2}), source}.data(), 2, alpha);
  };
  EXPECT_TRUE(refused(add_to(tensor({2}), tensor({3}), 1), "b[1]"));
  EXPECT_TRUE(refused(add_to(indices({1}), tensor({1}), 1), "b[1]"));
  EXPECT_TRUE(refused(add_to(indices({1}), indices({1}), 0.5), "alpha"));
  EXPECT_TRUE(refused(add_to(first, tensor({2}), 1), "a[0] and a[1]"));
  EXPECT_TRUE(
      refused(add_to(call(assay_set_requires_grad, tensor({2}), 1), tensor({2}), 1), "leaf"));
  EXPECT_TRUE(refused(assay_foreach_mul_scalar_(std::array{first, indices({1})}.data(), 2, 3),
                      "tensors[1]"));
  EXPECT_EQ(values(first), (Values{1, 1}));
}

TEST_F(RefusedWrites, LeaveEveryTensorOfAnOptimizer) {
  const std::array params{tensor({2}), tensor({2})};
  const std::array exp_avgs{tensor({2}), tensor({2})};
  const std::array exp_avg_sqs{tensor({2}), tensor({2})};
  const auto adam = [&](AssayTensor second_grad, int64_t second_step, double beta1) {
    return assay_fused_adam_(params.data(), std::array{tensor({2}, {3}), second_grad}.data(),
                             exp_avgs.data(), exp_avg_sqs.data(), 2, 0.1, beta1, 0.999, 1e-8, 0,
                             Shape{1, second_step}.data(), nullptr, nullptr);
  };
  EXPECT_TRUE(refused(adam(tensor({1}), 1, 0.9), "grads[1] to have shape [2]"));
  EXPECT_TRUE(refused(adam(tensor({2}, {1}, ASSAY_F16), 1, 0.9), "grads[1] to be f32"));
  EXPECT_TRUE(refused(adam(tensor({2}), 0, 0.9), "steps[1]"));
  EXPECT_TRUE(refused(adam(tensor({2}), 1, 1), "beta1"));
  for (AssayTensor t : {params[0], exp_avgs[0], exp_avg_sqs[0]}) {
    EXPECT_EQ(values(t), (Values{1, 1}));
  }
}

TEST_F(RefusedWrites, LeaveRunningStatistics) {
  AssayTensor mean = tensor({2}, {0});
  const auto train = [&](AssayTensor input, AssayTensor weight) {
    return assay_batch_norm(input, weight, nullptr, mean, tensor({2}), 1, 0.1, 1e-5, out());
  };
  EXPECT_TRUE(refused(train(tensor({1, 2}), nullptr), "more than one value"));
  EXPECT_TRUE(refused(train(tensor({3, 2}), tensor({2}, {1}, ASSAY_F64)), "weight to be f32"));
  EXPECT_EQ(values(mean), (Values{0, 0}));
}

using OptimizerStep = CTest;

TEST_F(OptimizerStep, BetweenForwardAndBackwardIsNoticed) {
  AssayTensor param = call(assay_set_requires_grad, tensor({1}), 1);
  AssayTensor loss = call(assay_mul, param, param);
  EXPECT_EQ(message_of(assay_adam_step(param, tensor({1}), tensor({1}), tensor({1}), 0.1, 0.9,
                                       0.999, 1e-8, 0, 1)),
            "");
  EXPECT_TRUE(refused(assay_backward(loss), "modified"));
}

}  // namespace
}  // namespace assay::ops::test
