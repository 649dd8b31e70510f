// One test for each pattern of arguments and results that the generator knows.
#include <array>

#include "support.hpp"

namespace assay::test {
namespace {

TEST(Functions, ListsAreBracedOrAnyContiguousRange) {
  const Integers sizes{2, 3};
  const std::array<std::int64_t, 2> array{2, 3};
  EXPECT_EQ(zeros({2, 3}).shape(), sizes);
  EXPECT_EQ(zeros(sizes).shape(), sizes);
  EXPECT_EQ(zeros(array).shape(), sizes);
  EXPECT_EQ(zeros(std::span(sizes)).shape(), sizes);
  EXPECT_EQ(zeros({0, 0}).shape(), (Integers{0, 0}));
  EXPECT_EQ(zeros({0}).shape(), Integers{0});
  EXPECT_EQ(zeros({}).shape(), Integers{});
  EXPECT_EQ(values(cat({ones({1}), zeros({2})}, 0)), (Doubles{1, 0, 0}));
}

TEST(Functions, FactoriesHaveDefaults) {
  EXPECT_EQ(ones({1}).dtype(), DType::f32);
  EXPECT_EQ(ones({1}).device(), Device::cpu());
  EXPECT_EQ(randperm(3).dtype(), DType::i64);
}

TEST(Functions, MethodsChain) {
  EXPECT_EQ(arange(0, 6, 1).reshape({2, 3}).transpose(0, 1).select(0, 2).sum().item<int>(), 7);
  const Tensor t = ones({2});
  t.add_(2).mul_(t);
  EXPECT_EQ(values(t), (Doubles{9, 9}));
}

TEST(Functions, PlainNamesReachTheTablesFunctions) {
  const Tensor t = from_values({1.0, 3.0, 5.0, 2.0, 2.0, 2.0}, {2, 3});
  EXPECT_EQ(values(t.tanh()), values(tanh_op(t)));
  EXPECT_EQ(values(stddev(t)), values(t.std_op()));
  EXPECT_EQ(values(t.stddev(1)), (Doubles{2, 0}));
  EXPECT_EQ(values(t.sum(0)), (Doubles{3, 5, 7}));
  EXPECT_EQ(t.sum(0, true).shape(), (Integers{1, 3}));
  EXPECT_EQ(values(t.gt(2)), (Doubles{0, 1, 1, 0, 0, 0}));
  EXPECT_EQ(t.to(DType::f16).to(Device::cpu()).dtype(), DType::f16);
}

TEST(Functions, SeveralResultsHaveNames) {
  const SortResult sorted = from_values({3.0, 1.0, 2.0}).sort(0, false);
  EXPECT_EQ(values(sorted.values), (Doubles{1, 2, 3}));
  EXPECT_EQ(values(sorted.indices), (Doubles{1, 2, 0}));
}

TEST(Functions, AnAbsentTensorIsUndefined) {
  const Tensor x = ones({1, 2});
  EXPECT_EQ(values(linear(x, x)), Doubles{2});
  EXPECT_EQ(values(linear(x, x, ones({1}))), Doubles{3});
  EXPECT_FALSE(x.unique(true, false).inverse.defined());
  EXPECT_TRUE(x.unique(true, true).inverse.defined());
  EXPECT_TRUE(refuses("[add]", [&] { x.add(Tensor()); }));
}

TEST(Functions, ListsOfResultsAreOwned) {
  const std::int64_t before = live_tensor_count();
  {
    const std::vector<Tensor> pieces = from_values({3.0, 4.0, 2.0}).split(2, 0);
    const std::vector<Tensor> norms = foreach_norm(pieces, 2);
    ASSERT_EQ(norms.size(), 2);
    EXPECT_EQ(norms[0].item<double>(), 5);
    EXPECT_EQ(norms[1].item<double>(), 2);
    EXPECT_EQ(live_tensor_count(), before + 4);
  }
  EXPECT_EQ(live_tensor_count(), before);
}

TEST(Functions, ListsThatCTakesOnTrustAreChecked) {
  const Tensor t = ones({1, 1, 2, 2});
  EXPECT_TRUE(refuses("[adaptive_avg_pool2d] expected 2 items in output_size but received 1",
                      [&] { t.adaptive_avg_pool2d({1}); }));
  EXPECT_TRUE(refuses("[foreach_add_list_] expected 2 items in b but received 1",
                      [&] { foreach_add_list_({t, t}, {t}, 1); }));
  EXPECT_TRUE(refuses("[as_strided] expected 2 items in strides but received 1",
                      [&] { t.as_strided({2, 2}, {1}, 0); }));
  EXPECT_EQ(values(t), (Doubles{1, 1, 1, 1}));
}

TEST(Functions, AssignmentSharesAndCopyDoesNot) {
  const Tensor original = ones({2});
  Tensor shared;
  shared = original;
  const Tensor copied = original.copy();
  original.fill_(7);
  EXPECT_EQ(values(shared), (Doubles{7, 7}));
  EXPECT_EQ(values(copied), (Doubles{1, 1}));
}

}  // namespace
}  // namespace assay::test
