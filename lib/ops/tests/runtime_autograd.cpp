#include "runtime_support.hpp"

namespace assay::test {
namespace {

using RuntimeAutograd = RuntimeTest;

TEST_F(RuntimeAutograd, SetRequiresGradChangesTheTensorAndReturnsIt) {
  const Tensor t = from_values({1.0});
  EXPECT_FALSE(t.requires_grad());
  const Tensor same = t.set_requires_grad(true);
  EXPECT_TRUE(t.requires_grad());
  same.set_requires_grad(false);
  EXPECT_FALSE(t.requires_grad());
}

TEST_F(RuntimeAutograd, SetRequiresGradRefusesNonLeavesAndIntegers) {
  const Tensor y = leaf({1}) * 2;
  EXPECT_TRUE(refuses("[set_requires_grad]", [&] { y.set_requires_grad(false); }));
  EXPECT_TRUE(y.requires_grad());
  EXPECT_TRUE(refuses("[set_requires_grad]", [] { from_values({1}).set_requires_grad(true); }));
}

TEST_F(RuntimeAutograd, OnlyRecordedResultsAreNotLeaves) {
  EXPECT_TRUE(leaf({1}).is_leaf());
  EXPECT_FALSE((leaf({1}) * 2).is_leaf());
  EXPECT_TRUE((ones({1}) * 2).is_leaf());
}

TEST_F(RuntimeAutograd, GradIsAbsentThenAnAliasThatAccumulates) {
  const Tensor x = leaf({1, 2});
  EXPECT_FALSE(x.grad().defined());
  (x * x).sum().backward();
  const Tensor alias = x.grad();
  EXPECT_EQ(values(alias), (Doubles{2, 4}));
  x.sum().backward();
  EXPECT_EQ(values(alias), (Doubles{3, 5}));
}

TEST_F(RuntimeAutograd, SetGradKeepsAnAlias) {
  const Tensor x = leaf({1, 2});
  const Tensor gradient = from_values({5.0, 6.0});
  x.set_grad(gradient);
  gradient *= 2;
  EXPECT_EQ(values(x.grad()), (Doubles{10, 12}));
}

TEST_F(RuntimeAutograd, SetGradRefusesAnotherShapeOrDType) {
  const Tensor x = leaf({1, 2});
  EXPECT_TRUE(refuses("[set_grad]", [&] { x.set_grad(ones({3}, DType::f64)); }));
  EXPECT_TRUE(refuses("[set_grad]", [&] { x.set_grad(ones({2}, DType::f32)); }));
  EXPECT_FALSE(x.grad().defined());
}

TEST_F(RuntimeAutograd, ZeroGradWorksInPlace) {
  const Tensor x = leaf({1, 2});
  EXPECT_FALSE(x.zero_grad().grad().defined());
  x.sum().backward();
  const Tensor alias = x.grad();
  x.zero_grad();
  EXPECT_EQ(values(alias), (Doubles{0, 0}));
  EXPECT_TRUE(x.grad().defined());
}

TEST_F(RuntimeAutograd, SettingGradToNoneLeavesAliasesAlone) {
  const Tensor x = leaf({1, 2});
  x.sum().backward();
  const Tensor alias = x.grad();
  x.zero_grad_set_to_none();
  EXPECT_FALSE(x.grad().defined());
  EXPECT_EQ(values(alias), (Doubles{1, 1}));
  EXPECT_TRUE(refuses("[zero_grad_set_to_none]", [] { Tensor().zero_grad_set_to_none(); }));
}

TEST_F(RuntimeAutograd, DetachSharesStorageButNoHistory) {
  const Tensor y = leaf({1, 2}) * 2;
  const Tensor detached = y.detach();
  EXPECT_FALSE(detached.requires_grad());
  EXPECT_TRUE(y.requires_grad());
  detached.fill_(9);
  EXPECT_EQ(values(y), (Doubles{9, 9}));
}

TEST_F(RuntimeAutograd, DetachInPlaceCutsTheGraphButNotOfAView) {
  const Tensor y = leaf({1, 2}) * 2;
  EXPECT_TRUE(refuses("[detach_]", [&] { y.narrow(0, 0, 1).detach_(); }));
  y.detach_();
  EXPECT_TRUE(y.is_leaf());
  EXPECT_FALSE(y.requires_grad());
  EXPECT_EQ(values(y), (Doubles{2, 4}));
}

TEST_F(RuntimeAutograd, CountsEachGraphNodeOnce) {
  const Tensor x = leaf({1});
  EXPECT_EQ(x.autograd_node_count(), 0);
  const Tensor y = x.exp();
  EXPECT_EQ(y.autograd_node_count(), 2);
  EXPECT_EQ((y * y).autograd_node_count(), 3);
  EXPECT_EQ((y * leaf({1})).autograd_node_count(), 4);
}

TEST_F(RuntimeAutograd, GradientsFlowThroughInPlaceOps) {
  const Tensor x = leaf({1, 2});
  const Tensor w = leaf({3, 4});
  const Tensor y = x.copy();
  y += 1;
  y *= w;
  y.narrow(0, 0, 1) *= 10;
  y.sum().backward();
  EXPECT_EQ(values(x.grad()), (Doubles{30, 4}));
  EXPECT_EQ(values(w.grad()), (Doubles{20, 3}));
}

TEST_F(RuntimeAutograd, BackwardNoticesAnOverwrittenValue) {
  const Tensor y = leaf({1}).exp();
  y += 1;
  EXPECT_TRUE(refuses("[backward]", [&] { y.backward(); }));
}

TEST_F(RuntimeAutograd, BackwardFreesTheGraphAndLeavesTheModeAlone) {
  const Tensor x = leaf({1});
  const Tensor y = x.exp();
  y.backward();
  EXPECT_FALSE(x.grad().requires_grad());
  EXPECT_TRUE(refuses("[backward]", [&] { y.backward(); }));
  EXPECT_TRUE(is_grad_enabled());
}

TEST_F(RuntimeAutograd, BackwardNeitherKeepsNorChangesTheUpstreamGradient) {
  const Tensor x = leaf({1, 2});
  const Tensor other = leaf({1, 2});
  const Tensor upstream = from_values({3.0, 4.0});
  (x + x + other).backward_with(upstream);
  other.grad().zero_();
  EXPECT_EQ(values(x.grad()), (Doubles{6, 8}));
  EXPECT_EQ(values(upstream), (Doubles{3, 4}));
}

TEST_F(RuntimeAutograd, GradReturnsGradientsThatCanBeDifferentiated) {
  const Tensor x = leaf({3});
  const Tensor unused = leaf({1, 2});
  const std::vector<Tensor> inputs = {x, unused};
  const std::vector<Tensor> first = autograd_grad((x * x * x).sum(), inputs, /*create_graph=*/true);
  EXPECT_EQ(values(first[0]), (Doubles{27}));
  EXPECT_EQ(values(first[1]), (Doubles{0, 0}));
  const std::vector<Tensor> second = autograd_grad(first[0], inputs, /*create_graph=*/false);
  EXPECT_EQ(values(second[0]), (Doubles{18}));
  EXPECT_FALSE(second[0].requires_grad());
}

TEST_F(RuntimeAutograd, BackwardTakesALongChain) {
  const Tensor x = leaf({1});
  Tensor y = x;
  for (int link = 0; link < 20000; ++link) {
    y = y + x;
  }
  y.backward();
  EXPECT_EQ(values(x.grad()), Doubles{20001});
}

TEST_F(RuntimeAutograd, ALeafChangesInPlaceOnlyUnderNoGrad) {
  const Tensor x = leaf({1});
  EXPECT_TRUE(refuses("[add_scalar_]", [&] { x += 1; }));
  EXPECT_EQ(values(x), Doubles{1});
  const NoGrad no_grad;
  x += 1;
  EXPECT_EQ(values(x), Doubles{2});
  EXPECT_TRUE(x.is_leaf());
}

TEST_F(RuntimeAutograd, OnlyALeafThatRequiresGradHasAnAccumulator) {
  EXPECT_TRUE(leaf({1}).ensure_grad_accumulator().defined());
  EXPECT_FALSE(ones({1}).ensure_grad_accumulator().defined());
  EXPECT_FALSE((leaf({1}) * 2).ensure_grad_accumulator().defined());
  c_api().grad_accumulator_delete(nullptr);
  EXPECT_EQ(c_api().last_error(), nullptr);
}

TEST_F(RuntimeAutograd, GradientsArriveWithAndAfterAHeldAccumulator) {
  const Tensor x = leaf({1});
  Accumulator held = x.ensure_grad_accumulator();
  (x * 2).backward();
  EXPECT_EQ(values(x.grad()), Doubles{2});
  const Tensor y = x * 3;
  held = {};
  y.backward();
  EXPECT_EQ(values(x.grad()), Doubles{5});
}

TEST_F(RuntimeAutograd, NoGradGuardsNest) {
  const Tensor x = leaf({1});
  {
    const NoGrad outer;
    {
      const NoGrad inner;
    }
    EXPECT_FALSE(is_grad_enabled());
    EXPECT_FALSE((x * 2).requires_grad());
  }
  EXPECT_TRUE(is_grad_enabled());
  EXPECT_TRUE((x * 2).requires_grad());
}

TEST_F(RuntimeAutograd, AutocastGuardsNest) {
  const Tensor t = ones({2, 2});
  {
    const Autocast outer(DeviceType::cpu, DType::bf16);
    {
      const Autocast inner(DeviceType::cpu, DType::f16);
      EXPECT_EQ(t.matmul(t).dtype(), DType::f16);
    }
    EXPECT_EQ(t.matmul(t).dtype(), DType::bf16);
    EXPECT_TRUE(is_autocast_enabled(DeviceType::cpu));
    EXPECT_FALSE(is_autocast_enabled(DeviceType::cuda));
  }
  EXPECT_FALSE(is_autocast_enabled(DeviceType::cpu));
  EXPECT_EQ(t.matmul(t).dtype(), DType::f32);
}

TEST_F(RuntimeAutograd, LeavingAutocastForgetsCastWeights) {
  const Tensor weight = ones({1, 1}).set_requires_grad(true);
  const auto forward = [&] {
    const Autocast autocast(DeviceType::cpu, DType::bf16);
    return ones({1, 1}).matmul(weight).item<double>();
  };
  EXPECT_EQ(forward(), 1);
  weight.detach().fill_(3);
  EXPECT_EQ(forward(), 3);
}

TEST_F(RuntimeAutograd, AutocastRefusesUnknownCodes) {
  constexpr int kUnknown = 99;
  EXPECT_EQ(c_api().autocast_guard_new(kUnknown, ASSAY_BF16), nullptr);
  EXPECT_EQ(c_api().autocast_guard_new(ASSAY_CPU, kUnknown), nullptr);
  EXPECT_EQ(c_api().is_autocast_enabled(kUnknown), -1);
  EXPECT_FALSE(is_autocast_enabled(DeviceType::cpu));
}

TEST_F(RuntimeAutograd, GuardsBelongToOneThread) {
  const NoGrad no_grad;
  const Autocast autocast(DeviceType::cpu, DType::bf16);
  on_another_thread([] {
    EXPECT_TRUE(is_grad_enabled());
    EXPECT_FALSE(is_autocast_enabled(DeviceType::cpu));
    const NoGrad own;
  });
  EXPECT_FALSE(is_grad_enabled());
  EXPECT_TRUE(is_autocast_enabled(DeviceType::cpu));
}

TEST_F(RuntimeAutograd, AnExceptionEndsTheGuards) {
  EXPECT_TRUE(refuses("[matmul]", [] {
    const NoGrad no_grad;
    const Autocast autocast(DeviceType::cpu, DType::bf16);
    ones({2}).matmul(ones({3}));
  }));
  EXPECT_TRUE(is_grad_enabled());
  EXPECT_FALSE(is_autocast_enabled(DeviceType::cpu));
}

TEST_F(RuntimeAutograd, DeletingANullGuardChangesNoMode) {
  const NoGrad no_grad;
  const Autocast autocast(DeviceType::cpu, DType::bf16);
  c_api().no_grad_guard_delete(nullptr);
  c_api().autocast_guard_delete(nullptr);
  EXPECT_FALSE(is_grad_enabled());
  EXPECT_TRUE(is_autocast_enabled(DeviceType::cpu));
}

}  // namespace
}  // namespace assay::test
