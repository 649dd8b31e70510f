#include "cases/suite/sampling.hpp"

#include <gtest/gtest.h>

namespace assay::cases {
namespace {

TEST(Plausibility, EndsNearSevenAndAHalfStandardDeviations) {
  // The standard deviation is 500.
  EXPECT_TRUE(is_plausible(503'700, 1'000'000, {0.5}));
  EXPECT_FALSE(is_plausible(503'800, 1'000'000, {0.5}));
  EXPECT_FALSE(is_plausible(496'200, 1'000'000, {0.5}));
  EXPECT_TRUE(is_plausible(496'200, 1'000'000, {0.5, 0.001}));
}

TEST(Plausibility, HoldsCertainEventsExactly) {
  EXPECT_TRUE(is_plausible(0, 100, {0}));
  EXPECT_TRUE(is_plausible(100, 100, {1}));
  EXPECT_FALSE(is_plausible(1, 100, {0}));
  EXPECT_FALSE(is_plausible(99, 100, {1}));
}

}  // namespace
}  // namespace assay::cases
