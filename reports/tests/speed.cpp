#include "reports/speed/speed.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "reports/speed/rank_tests.hpp"

namespace assay::reports {
namespace {

using Kind = SpeedChange::Kind;
using testing::DoubleEq;
using testing::ElementsAre;

std::vector<double> counting_from(double first, int size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// The p-values are those of SciPy's mannwhitneyu.
TEST(RankSum, HasTheKnownPValues) {
  const std::vector low = {1.0, 2.0, 3.0, 4.0, 5.0, 6.5};
  const std::vector high = {3.5, 6.0, 7.0, 8.0, 4.5};
  EXPECT_NEAR(rank_sum_p(low, high), 0.0627706, 1e-7);
  EXPECT_NEAR(rank_sum_p(counting_from(0, 24), counting_from(10.5, 24)), 9.835901e-06, 1e-11);
  EXPECT_NEAR(rank_sum_p(counting_from(0, 40), counting_from(10.5, 40)), 0.000226252, 1e-9);
}

TEST(RankSum, FindsNothingInEqualValues) {
  const std::vector<double> same(12, 1.0);
  EXPECT_NEAR(rank_sum_p(same, same), 1, 1e-9);
}

TEST(Holm, ScalesByTheTestsLeftAndKeepsTheOrder) {
  EXPECT_THAT(holm_corrected(std::vector{0.04, 0.01, 0.03, 0.9}),
              ElementsAre(DoubleEq(0.09), DoubleEq(0.04), DoubleEq(0.09), DoubleEq(0.9)));
}

TEST(PairedRatio, OfTwelveRoundsSpansTheThirdToTheTenth) {
  const Estimate ratio = paired_ratio({counting_from(1, 12)}, {std::vector<double>(12, 2.0)});
  EXPECT_THAT((std::vector{ratio.low, ratio.value, ratio.high}), ElementsAre(1.5, 3.25, 5));
}

/// A machine, and a benchmark on it that follows both controls.
struct Conditions {
  double own_factor = 1;
  double core_factor = 1;
  /// Of the memory control's logarithm.
  double memory_noise = 0.01;
  bool has_controls = true;
};

Timings run_under(const Conditions& conditions, int seed) {
  std::mt19937 engine(seed);
  const auto noise = [&](double deviation) {
    return std::exp(std::normal_distribution(0.0, deviation)(engine));
  };
  Timing timing;
  for (int round = 0; round < 24; ++round) {
    const double core = conditions.core_factor * noise(0.005);
    const double memory = noise(conditions.memory_noise);
    timing.seconds.push_back(conditions.own_factor * core * memory * noise(0.02));
    if (conditions.has_controls) {
      timing.controls[0].push_back(core);
      timing.controls[1].push_back(memory);
    }
  }
  return {.hardware = "a processor", .benchmarks = {{"op", {{"assay", timing}}}}};
}

Kind verdict(const Conditions& before, const Conditions& after) {
  return compare_speed(run_under(before, 1), run_under(after, 2)).changes.at(0).kind;
}

TEST(Gate, TellsASlowdownFromOneThatIsTooSmallToMatter) {
  EXPECT_EQ(verdict({}, {.own_factor = 1.2}), Kind::slower);
  EXPECT_EQ(verdict({}, {.own_factor = 1.07}), Kind::same);
  EXPECT_EQ(verdict({.own_factor = 1.2}, {}), Kind::faster);
}

TEST(Gate, DoesNotBlameTheSubjectForASlowMachine) {
  EXPECT_EQ(verdict({}, {.core_factor = 1.8}), Kind::same);
  EXPECT_EQ(verdict({.core_factor = 1.8}, {}), Kind::same);
  EXPECT_EQ(verdict({}, {.core_factor = 1.8, .has_controls = false}), Kind::slower);
  EXPECT_EQ(verdict({}, {.own_factor = 2, .core_factor = 1.8}), Kind::slower);
}

TEST(Gate, AsksMoreOfABenchmarkThatScatters) {
  Timings before = run_under({.has_controls = false}, 1);
  std::vector<double>& seconds = before.benchmarks["op"]["assay"].seconds;
  for (std::size_t round = 0; round < seconds.size(); round += 2) {
    seconds[round] *= 0.8;
  }
  const auto kind_at = [&](double factor) {
    return compare_speed(before, run_under({.own_factor = factor}, 2)).changes.at(0).kind;
  };
  EXPECT_EQ(kind_at(1.15), Kind::same);
  EXPECT_EQ(kind_at(1.6), Kind::slower);
}

TEST(Gate, SaysWhatItPutDownToTheMachine) {
  const SpeedComparison slow = compare_speed(run_under({}, 1), run_under({.core_factor = 1.8}, 2));
  EXPECT_TRUE(slow.changes.at(0).put_down_to_machine);
}

TEST(Gate, IsNotAlarmedByAControlThatAloneGotFaster) {
  Timings after = run_under({.memory_noise = 0.05}, 2);
  for (double& seconds : after.benchmarks["op"]["assay"].controls[1]) {
    seconds /= 2;
  }
  const Timings before = run_under({.memory_noise = 0.05}, 1);
  EXPECT_EQ(compare_speed(before, after).changes.at(0).kind, Kind::same);
}

TEST(Gate, SeesThroughNoiseThatAControlShows) {
  const Conditions noisy{.memory_noise = 1};
  EXPECT_EQ(verdict(noisy, {.own_factor = 1.2, .memory_noise = 1}), Kind::slower);
  EXPECT_EQ(verdict(noisy, noisy), Kind::same);
}

}  // namespace
}  // namespace assay::reports
