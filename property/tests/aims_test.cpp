#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "property/aims/aimed_targets.hpp"
#include "property/aims/limits.hpp"

namespace assay::property {
namespace {

using namespace harness;
using Kind = Aim::Kind;

Case call_for(const char* op, const Aim& aim, DType dtype = DType::f32) {
  const Target target{&signature_of(op), dtype, Direction::forward, Regime::ordinary, aim};
  return draft_of(target, 1, Scale::usual).call;
}

Shape shape_in(const Case& call, const char* name) { return call.arg<Operand>(name).shape; }

bool shares_elements(const Operand& operand) {
  Integers positions =
      operand.layout ? storage_positions(operand.shape, *operand.layout) : Integers();
  std::ranges::sort(positions);
  return std::ranges::adjacent_find(positions) != positions.end();
}

TEST(Aims, ALengthIsExact) {
  EXPECT_EQ(shape_in(call_for("neg", {.kind = Kind::length, .size = 17, .rank = 1}), "t"),
            Shape{17});
}

TEST(Aims, AllDimsOfAProductPassATileWithRemainders) {
  const Case call = call_for("matmul", {.kind = Kind::all_dims, .size = 128});
  EXPECT_EQ(shape_in(call, "a"), (Shape{129, 131}));
  EXPECT_EQ(shape_in(call, "b"), (Shape{131, 133}));
}

TEST(Aims, ManyAxesStopJustPastTwoToTheSixteen) {
  const Case call = call_for("to_channels_last", {.kind = Kind::all_dims, .size = 65'536});
  EXPECT_GT(call.arg<Operand>("t").size(), 1 << 16);
  EXPECT_LT(call.arg<Operand>("t").size(), 1 << 17);
}

TEST(Aims, TheLargestOfALongTensorComesLast) {
  const Case call = call_for("max", {.kind = Kind::length, .size = 4099, .rank = 1});
  const Reals values = call.arg<Operand>("t").reals();
  EXPECT_EQ(std::ranges::max_element(values) - values.begin(), 4098);
}

TEST(Aims, OneTensorTwiceKeepsToTheDivisorsDomain) {
  const Case call = call_for("fmod_tensor", {.kind = Kind::same_tensor, .size = 5}, DType::i64);
  EXPECT_EQ(call.arg<Operand>("b").same_as, "a");
  EXPECT_EQ(call.arg<Operand>("a").bytes, call.arg<Operand>("b").bytes);
  EXPECT_EQ(std::ranges::count(call.arg<Operand>("a").reals(), 0), 0);
}

TEST(Aims, AnAimThatDoesNotFitIsNotReached) {
  const Target target{&signature_of("neg"),
                      DType::f32,
                      Direction::forward,
                      Regime::ordinary,
                      {.kind = Kind::same_tensor, .size = 5}};
  EXPECT_EQ(draft_of(target, 1, Scale::usual).reached, "");
}

TEST(Limits, HoldTheLastInputWhoseExponentialFits) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Reals limits = limits_of(dtype, reals().kinks({-2.5, -1.5, -1, 20}));
    const auto fits = [&](double x) { return std::isfinite(round_to(dtype, std::exp(x))); };
    EXPECT_TRUE(std::ranges::any_of(limits, [&](double x) {
      return fits(x) && !fits(x + ulp_at(dtype, x));
    })) << name_of(dtype);
    EXPECT_LE(std::ssize(limits), kMostLimits);
  }
}

TEST(Limits, HoldTheNumberJustBelowAnInteger) {
  for (const double whole : {1.0, 2.0, 3.0, -1.0}) {
    EXPECT_EQ(std::ranges::count(limits_of(DType::f64, reals()), std::nextafter(whole, 0.0)), 1);
  }
}

TEST(FreshTargets, EveryIndexingOpMeetsSharedIndicesInItsBackwardPass) {
  for (const auto& [op, index] : {std::pair{"index_select", "index"},
                                  {"index_add", "index"},
                                  {"gather", "index"},
                                  {"scatter", "index"},
                                  {"scatter_add", "index"},
                                  {"embedding", "indices"},
                                  {"embedding_bag", "indices"},
                                  {"nll_loss", "target"},
                                  {"cross_entropy_loss", "target"}}) {
    bool expanded = false;
    bool overlapping = false;
    bool has_rows = false;
    for (const Target& target : fresh_targets(signature_of(op), Rng(1))) {
      const Operand indices = draft_of(target, 1, Scale::usual).call.arg<Operand>(index);
      if (target.direction == Direction::backward && shares_elements(indices)) {
        has_rows = has_rows || indices.rank() > 1;
        (std::ranges::count(indices.layout->strides, 0) > 0 ? expanded : overlapping) = true;
      }
    }
    EXPECT_TRUE(expanded) << op;
    EXPECT_EQ(overlapping, has_rows) << op;
  }
}

}  // namespace
}  // namespace assay::property
