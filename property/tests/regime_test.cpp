#include "harness/case/regime.hpp"

#include <gtest/gtest.h>

#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

using Regimes = std::vector<Regime>;

Regimes regimes_with(const Operand& t, double scalar = 0.1) {
  return harness::regimes_of({.op = "add_scalar", .args = {{"t", t}, {"scalar", scalar}}});
}

Operand f32(const Reals& values) { return tensor_of(DType::f32, {std::ssize(values)}, values); }

TEST(Regimes, FollowFromValues) {
  EXPECT_EQ(regimes_with(f32({1, -2.5})), Regimes{Regime::ordinary});
  EXPECT_EQ(regimes_with(f32({1, kInfinity})), Regimes{Regime::special});
  EXPECT_EQ(regimes_with(f32({1, 1e-40})), Regimes{Regime::special});
  EXPECT_EQ(regimes_with(f32({1, 400})), Regimes{Regime::extreme});
  EXPECT_EQ(regimes_with(f32({10000, 10003})), Regimes{Regime::offset});
  EXPECT_EQ(regimes_with(f32({-1e9, -1e9})), (Regimes{Regime::extreme, Regime::offset}));
}

TEST(Regimes, FollowFromGeometry) {
  EXPECT_EQ(regimes_with(tensor_of(DType::f32, {17}, {1, 2})), Regimes{Regime::threshold});
  EXPECT_EQ(regimes_with(tensor_of(DType::f32, {600}, {1, 2})), Regimes{Regime::ordinary});
  EXPECT_EQ(regimes_with(tensor_of(DType::bf16, {600}, {1, 2})), Regimes{Regime::long_});
  Operand stepped = f32({1, 2});
  stepped.layout = harness::Layout{{2}};
  EXPECT_EQ(regimes_with(stepped), Regimes{Regime::layout});
}

TEST(Regimes, CountScalarsThatRoundingChanges) {
  const Operand bf16 = tensor_of(DType::bf16, {2}, {1, 2});
  EXPECT_EQ(regimes_with(bf16, 257), Regimes{Regime::scalar});
  EXPECT_EQ(regimes_with(bf16, 1.0001), Regimes{Regime::scalar});
  EXPECT_EQ(regimes_with(bf16, 1e-5), Regimes{Regime::ordinary});
  EXPECT_EQ(regimes_with(tensor_of(DType::i32, {1}, {16777217})), Regimes{Regime::scalar});
}

TEST(Regimes, AreFoundByName) {
  EXPECT_EQ(harness::regime_named("long"), Regime::long_);
  EXPECT_EQ(name_of(Regime::scalar), "scalar");
  EXPECT_FALSE(harness::regime_named("short"));
}

}  // namespace
}  // namespace assay::property
