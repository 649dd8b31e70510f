#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "harness/judge/error_pool.hpp"
#include "harness/judge/judge.hpp"

namespace assay::harness {
namespace {

using testing::HasSubstr;

constexpr DType kHalf = DType::bf16;
constexpr double kEps = 1.0 / 128;

/// What a kernel returns for a wanted value, before it is stored.
using Kernel = std::function<double(double)>;

double truncated(double value) {
  return std::trunc(value / ulp_at(kHalf, value)) * ulp_at(kHalf, value);
}

class Errors : public testing::Test {
 protected:
  std::mt19937_64 rng{1};

  double uniform(double radius) { return std::uniform_real_distribution(-radius, radius)(rng); }

  Reals random_values(int count) {
    Reals values(count);
    std::ranges::generate(values, [&] { return uniform(4); });
    return values;
  }

  /// As a gradient is judged: with a spread of one eps, and a bound of twelve.
  static Verdict judged(const Reals& want, const Kernel& kernel) {
    const auto mapped = [&](DType dtype, const Kernel& map) {
      Reals values = want;
      std::ranges::transform(values, values.begin(), map);
      return Array::of(dtype, {std::ssize(values)}, values);
    };
    Expected expected{"grad.t", kHalf, {std::ssize(want)}, mapped(DType::f32, std::identity())};
    expected.bound = mapped(DType::f32, [](double value) { return 12 * kEps * std::abs(value); });
    expected.spread = mapped(DType::f32, [](double value) { return kEps * std::abs(value); });
    Verdict verdict;
    judge_output(expected, mapped(kHalf, kernel), verdict);
    return verdict;
  }

  /// The cause for which the pool of such cases fails, if any.
  static std::string pooled(const std::function<Verdict()>& next_case) {
    ErrorPool pool(kHalf, Direction::backward);
    for (int count = 0; count < 12 || (count < 500 && pool.is_undecided()); ++count) {
      const Verdict verdict = next_case();
      EXPECT_EQ(verdict.status, Status::pass) << verdict.message;
      pool.add(verdict);
    }
    const Verdicts failures = pool.failures();
    return failures.empty() ? "" : failures.front().cause;
  }
};

TEST_F(Errors, AScaleWithinEveryBoundIsABias) {
  const Verdict verdict = judged(random_values(500), [](double value) { return value * 1.04; });
  EXPECT_EQ(verdict.cause, "grad.t bias");
  EXPECT_THAT(verdict.message, HasSubstr("500 elements are too large by 4% on average"));
}

TEST_F(Errors, ScatterWithinEveryBoundIsLostPrecision) {
  const auto scattered = [&](double radius) {
    return judged(random_values(500), [&](double value) { return value * (1 + uniform(radius)); });
  };
  EXPECT_EQ(scattered(10 * kEps).cause, "grad.t precision");
  EXPECT_EQ(scattered(2 * kEps).status, Status::pass);
}

TEST_F(Errors, FewOrEqualValuesAreLeftToTheirBounds) {
  const Kernel unlucky = [](double value) { return value * (1 + (4 * kEps)); };
  EXPECT_EQ(judged(random_values(8), unlucky).status, Status::pass);
  EXPECT_EQ(judged(Reals(5000, 0.3), unlucky).status, Status::pass);
}

TEST_F(Errors, ThePoolProvesWhatNoCaseCan) {
  for (const int size : {1, 40}) {
    const auto cause_of = [&](const Kernel& kernel) {
      return pooled([&] { return judged(random_values(size), kernel); });
    };
    EXPECT_EQ(cause_of([](double value) { return value * 1.01; }), "grad.t bias");
    EXPECT_EQ(cause_of(truncated), "grad.t bias");
  }
  const Kernel coarse = [&](double value) {
    return value * (1 + std::copysign(0.025, uniform(1)));
  };
  EXPECT_EQ(pooled([&] { return judged(random_values(8), coarse); }), "grad.t precision");
}

TEST_F(Errors, ThePoolClearsAnErrorThatAllElementsOfACaseShare) {
  for (int trial = 0; trial < 300; ++trial) {
    const auto next_case = [&] {
      const double shared = 1 + uniform(1.5 * kEps);
      return judged(random_values(50), [&](double value) { return value * shared; });
    };
    EXPECT_EQ(pooled(next_case), "");
  }
}

TEST_F(Errors, ABiasIsNearProofLongBeforeItIsProved) {
  ErrorPool biased(kHalf, Direction::backward);
  ErrorPool sound(kHalf, Direction::backward);
  for (int count = 0; count < 12; ++count) {
    biased.add(judged(random_values(40), truncated));
    sound.add(judged(random_values(40), std::identity()));
  }
  EXPECT_TRUE(biased.is_undecided());
  EXPECT_TRUE(biased.is_near_proof());
  EXPECT_FALSE(sound.is_near_proof());
}

TEST_F(Errors, APoolThatHasSeenOnlyFailuresIsThin) {
  ErrorPool pool(kHalf, Direction::backward);
  EXPECT_FALSE(pool.is_thin());
  Verdict failure = judged(random_values(8), [](double value) { return 2 * value; });
  failure.errors.clear();
  pool.add(failure);
  EXPECT_TRUE(pool.is_thin());
}

TEST_F(Errors, RoundingThatGoesOneWayIsNoBias) {
  const auto saturated = [&] {
    Reals want = random_values(50);
    std::ranges::transform(want, want.begin(), [](double x) { return 1.003 + (x / 8000); });
    return judged(want, std::identity());
  };
  EXPECT_EQ(pooled(saturated), "");
}

}  // namespace
}  // namespace assay::harness
