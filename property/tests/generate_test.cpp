#include "property/draw/generate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <future>

namespace assay::property {
namespace {

using namespace harness;

Target target_of(std::string_view op, DType dtype, Direction direction, Regime regime) {
  return {&signature_of(op), dtype, direction, regime};
}

/// The first of `seeds` seeds whose draft is wanted.
std::optional<std::uint64_t> search(const Target& target, Scale scale, std::uint64_t seeds,
                                    const StillFails& wanted) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    if (wanted(draft_of(target, seed, scale))) {
      return seed;
    }
  }
  return std::nullopt;
}

const Operand& input(const Draft& draft) { return draft.call.arg<Operand>("t"); }

bool has_nan(const Draft& draft) {
  return std::ranges::any_of(input(draft).reals(), [](double value) { return std::isnan(value); });
}

bool is_in(const Draft& draft, Regime regime) {
  return std::ranges::count(regimes_of(draft.call), regime) == 1;
}

TEST(Targets, LeaveOutWhatMeansNothing) {
  const std::vector<Target> targets = targets_of(signature_of("add"));
  const auto has = [&](DType dtype, Direction direction, Regime regime) {
    return std::ranges::any_of(targets, [&](const Target& target) {
      return target.dtype == dtype && target.direction == direction && target.regime == regime;
    });
  };
  EXPECT_TRUE(has(DType::bf16, Direction::backward, Regime::long_));
  EXPECT_FALSE(has(DType::bf16, Direction::forward, Regime::long_));
  EXPECT_TRUE(has(DType::i64, Direction::forward, Regime::scalar));
  EXPECT_FALSE(has(DType::f32, Direction::forward, Regime::scalar));
  EXPECT_FALSE(has(DType::i32, Direction::backward, Regime::ordinary));
  EXPECT_FALSE(has(DType::i32, Direction::forward, Regime::special));
}

TEST(Drafts, DependOnTheSeedAloneInAnyThread) {
  const auto calls = [] {
    const Target target = target_of("matmul", DType::f32, Direction::backward, Regime::layout);
    std::vector<Case> made;
    made.reserve(200);
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      made.push_back(draft_of(target, seed, Scale::usual).call);
    }
    return made;
  };
  auto other_thread = std::async(std::launch::async, calls);
  const std::vector<Case> made = calls();
  EXPECT_TRUE(made == other_thread.get());
  EXPECT_EQ(std::ranges::adjacent_find(made), made.end());
}

TEST(Drafts, ReachEdgesAtTinyScale) {
  const Target ordinary = target_of("log1p", DType::f32, Direction::forward, Regime::ordinary);
  const Target special = target_of("log1p", DType::f32, Direction::forward, Regime::special);
  EXPECT_TRUE(
      search(ordinary, Scale::tiny, 30, [](auto& draft) { return input(draft).size() == 0; }));
  EXPECT_TRUE(
      search(ordinary, Scale::tiny, 30, [](auto& draft) { return input(draft).rank() == 0; }));
  EXPECT_TRUE(search(special, Scale::tiny, 30, has_nan));
}

TEST(Drafts, CombineRegimes) {
  const Target target = target_of("sum_dim", DType::f32, Direction::forward, Regime::layout);
  for (const Regime other : {Regime::threshold, Regime::offset, Regime::extreme, Regime::special}) {
    EXPECT_TRUE(search(target, Scale::usual, 100, [=](auto& draft) { return is_in(draft, other); }))
        << name_of(other);
  }
}

TEST(Drafts, SumPastTheLargestF16) {
  const Target target = target_of("sum_dim", DType::f16, Direction::forward, Regime::long_);
  EXPECT_TRUE(search(target, Scale::usual, 20, [](const Draft& draft) {
    const std::vector<double> values = input(draft).reals();
    return values.size() > 65504 && std::ranges::min(values) == std::ranges::max(values);
  }));
}

TEST(Drafts, IncludeTrajectoriesWithALateParameter) {
  const Target target = target_of("fused_adamw_", DType::f32, Direction::forward, Regime::ordinary);
  EXPECT_TRUE(search(target, Scale::tiny, 100, [](const Draft& draft) {
    return draft.call.then.size() == 19 && !draft.call.joins.empty();
  }));
}

TEST(Complete, FillsTheLeadingFloatingOutputs) {
  const Draft draft{.pattern = UpstreamPattern{{1, -2}, 3}, .upstream_layout = LayoutRecipe{}};
  const Answer answer{{{"values", DType::f16, {3}}, {"indices", DType::i64, {3}}}};
  const Case test = complete(draft, answer);
  ASSERT_EQ(test.upstream.size(), 1);
  EXPECT_EQ(test.upstream[0].dtype, DType::f16);
  EXPECT_EQ(test.upstream[0].reals(), (Reals{1, -2, 1}));
  EXPECT_FALSE(is_row_major({3}, test.upstream[0].layout.value()));
  EXPECT_TRUE(complete(draft, {{{"indices", DType::i64, {3}}}}).upstream.empty());
}

TEST(Shrink, FindsTheSmallestFailingSize) {
  const Target target = target_of("sum_dim", DType::f32, Direction::backward, Regime::threshold);
  int tries = 0;
  const StillFails wide = [&](const Draft& draft) {
    ++tries;
    return std::ranges::any_of(input(draft).shape, [](std::int64_t size) { return size >= 20; });
  };
  const std::uint64_t seed = search(target, Scale::usual, 20, wide).value();
  const Draft small = shrink(target, seed, Scale::usual, wide);
  EXPECT_EQ(input(small).reals(), Reals(20, 1.0));
  EXPECT_FALSE(input(small).layout);
  EXPECT_EQ(small.call.threads, 1);
  EXPECT_EQ(small.pattern->values, Reals{1});
  EXPECT_LT(tries, 400);
}

TEST(Shrink, KeepsWhatTheFailureNeeds) {
  const Target target = target_of("log1p", DType::f32, Direction::forward, Regime::layout);
  const StillFails fails = [](const Draft& draft) { return has_nan(draft) && input(draft).layout; };
  const std::uint64_t seed = search(target, Scale::usual, 500, fails).value();
  const Draft small = shrink(target, seed, Scale::usual, fails);
  EXPECT_TRUE(fails(small));
  EXPECT_LE(input(small).size(), 4);
}

}  // namespace
}  // namespace assay::property
