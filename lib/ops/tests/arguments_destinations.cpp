#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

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

TEST_F(RefusedWrites, LeaveTheEntriesBeforeAViewThatAutogradProtects) {
  AssayTensor tracked = call(assay_set_requires_grad, tensor({2}, {1}, ASSAY_BF16), 1);
  AssayTensor untracked = tensor({2}, {1}, ASSAY_BF16);
  const auto only_chunk = [](AssayTensor t, AssayTensor* piece) {
    AssayTensor* pieces = nullptr;
    int count = 0;
    char* message = assay_chunk(t, 1, 0, &pieces, &count);
    *piece = pieces[0];
    std::free(pieces);
    return message;
  };
  AssayTensor first = tensor({2}, {1}, ASSAY_BF16);
  const std::array list{first, call(only_chunk, call(assay_neg, tracked))};
  EXPECT_TRUE(refused(assay_foreach_add_scalar_(list.data(), 2, 1), "tensors[1] to be modifiable"));
  EXPECT_TRUE(refused(assay_foreach_zero_(list.data(), 2), "tensors[1] to be modifiable"));
  EXPECT_TRUE(refused(assay_foreach_add_list_(std::array{first, call(only_chunk, untracked)}.data(),
                                              std::array{tracked, tracked}.data(), 2, 1),
                      "a[1] to be modifiable"));
  EXPECT_EQ(values(first), (Values{1, 1}));
}

TEST_F(RefusedWrites, AreJustTheViewsThatShareAnElement) {
  std::mt19937 random(1);
  const auto from_1_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  const auto some_view = [&](AssayTensor base) {
    const int64_t columns = from_1_to(3);
    const int64_t step = from_1_to(3);
    const int64_t pitch = (step * (columns - 1)) + from_1_to(5);
    return view(base, {from_1_to(4), columns}, {pitch, step}, from_1_to(8));
  };
  for (int trial = 0; trial < 1000; ++trial) {
    AssayTensor base = tensor({64}, {0});
    const std::array views{some_view(base), some_view(base)};
    for (AssayTensor t : views) {
      ASSERT_EQ(message_of(assay_add_scalar_(t, 1)), "");
    }
    const bool share = std::ranges::max(values(base)) > 1;
    const std::string message = message_of(assay_foreach_add_scalar_(views.data(), 2, 1));
    ASSERT_EQ(!message.empty(), share) << "trial " << trial << ": " << message;
  }
}

TEST_F(RefusedWrites, IncludeAnOptimizerWhoseTensorsOverlap) {
  AssayTensor base = tensor({8});
  const auto adam = [&](AssayTensor param, AssayTensor grad, AssayTensor exp_avg) {
    return assay_adam_step(param, grad, exp_avg, tensor({3}), 0.1, 0.9, 0.999, 1e-8, 0, 1);
  };
  AssayTensor param = view(base, {3}, {1}, 1);
  AssayTensor grad = view(base, {3}, {1});
  EXPECT_TRUE(refused(adam(param, grad, tensor({3})), "grad and param to be apart"));
  EXPECT_TRUE(refused(adam(view(base, {3}, {2}), tensor({3}), view(base, {3}, {2}, 2)),
                      "param and exp_avg to be apart"));
  EXPECT_TRUE(refused(assay_fused_adam_(&param, &grad, std::array{tensor({3})}.data(),
                                        std::array{tensor({3})}.data(), 1, 0.1, 0.9, 0.999, 1e-8, 0,
                                        Shape{1}.data(), nullptr, nullptr),
                      "grads[0] and params[0]"));
  EXPECT_EQ(values(base), Values(8, 1));
  EXPECT_EQ(message_of(adam(view(base, {3}, {2}), view(base, {3}, {2}, 1), tensor({3}))), "");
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
