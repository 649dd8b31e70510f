#include "support.hpp"

namespace assay::test {
namespace {

TEST(Operators, BetweenTensors) {
  const Tensor a = from_values({6.0, 8.0});
  const Tensor b = from_values({3.0, 2.0});
  EXPECT_EQ(values(a + b), (Doubles{9, 10}));
  EXPECT_EQ(values(a - b), (Doubles{3, 6}));
  EXPECT_EQ(values(a * b), (Doubles{18, 16}));
  EXPECT_EQ(values(a / b), (Doubles{2, 4}));
  EXPECT_EQ(values(-a), (Doubles{-6, -8}));
}

TEST(Operators, WithAScalarOnEitherSide) {
  const Tensor t = from_values({4.0, 8.0});
  EXPECT_EQ(values(t + 2), (Doubles{6, 10}));
  EXPECT_EQ(values(2 + t), (Doubles{6, 10}));
  EXPECT_EQ(values(t - 2), (Doubles{2, 6}));
  EXPECT_EQ(values(2 - t), (Doubles{-2, -6}));
  EXPECT_EQ(values(t * 2), (Doubles{8, 16}));
  EXPECT_EQ(values(2 * t), (Doubles{8, 16}));
  EXPECT_EQ(values(t / 2), (Doubles{2, 4}));
  EXPECT_EQ(values(2 / t), (Doubles{0.5, 0.25}));
}

TEST(Operators, AScalarOverATensorIsATrueDivision) {
  EXPECT_EQ((49 / from_values({49.0})).item<double>(), 1);
  EXPECT_EQ((0x1p-130 / from_values({0x1p-140F})).item<double>(), 1024);

  const Tensor half = 131072 / full({}, 1024, DType::f16);
  EXPECT_EQ(half.dtype(), DType::f16);
  EXPECT_EQ(half.item<double>(), 128);

  const Tensor from_integer = 0.5 / from_values({2});
  EXPECT_EQ(from_integer.dtype(), DType::f32);
  EXPECT_EQ(from_integer.item<double>(), 0.25);
}

TEST(Operators, CarryGradients) {
  const Tensor x = from_values({2.0}).set_requires_grad(true);
  (8 / x + (1 - x)).sum().backward();
  EXPECT_EQ(x.grad().item<double>(), -3);
}

TEST(Operators, CompoundAssignmentWorksInPlace) {
  const Tensor base = from_values({1.0, 1.0});
  const Tensor view = base.narrow(0, 0, 1);
  const Tensor two = from_values({2.0});
  EXPECT_EQ((view += 5).item<double>(), 6);
  EXPECT_EQ((view -= 2).item<double>(), 4);
  EXPECT_EQ((view *= 6).item<double>(), 24);
  EXPECT_EQ((view /= 3).item<double>(), 8);
  EXPECT_EQ((view += two).item<double>(), 10);
  EXPECT_EQ((view /= two).item<double>(), 5);
  EXPECT_EQ((view -= two).item<double>(), 3);
  EXPECT_EQ((view *= two).item<double>(), 6);
  EXPECT_EQ(values(base), (Doubles{6, 1}));
}

}  // namespace
}  // namespace assay::test
