#include <algorithm>
#include <limits>

#include "runtime_support.hpp"

namespace assay::test {
namespace {

using RuntimeRandom = RuntimeTest;

Doubles draw() { return values(rand({8}, DType::f64)); }

Doubles draw_with_seed(std::uint64_t seed) {
  manual_seed(seed);
  return draw();
}

TEST_F(RuntimeRandom, ASeedFixesTheSequence) {
  const Doubles first = draw_with_seed(1);
  const Doubles second = draw();
  EXPECT_NE(first, second);
  EXPECT_EQ(draw_with_seed(1), first);
  EXPECT_EQ(draw(), second);
  EXPECT_NE(draw_with_seed(2), first);
}

TEST_F(RuntimeRandom, TheLargestSeedIsAccepted) {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::uint64_t>::max();
  const Doubles first = draw_with_seed(kLargest);
  EXPECT_EQ(draw_with_seed(kLargest), first);
}

TEST_F(RuntimeRandom, ASeedHoldsForEveryThread) {
  const Doubles expected = draw_with_seed(3);
  manual_seed(3);
  on_another_thread([&] { EXPECT_EQ(draw(), expected); });
}

TEST_F(RuntimeRandom, SeedingCudaLeavesTheCpuGeneratorAlone) {
  const Doubles expected = draw_with_seed(4);
  manual_seed(4);
  cuda_manual_seed_all(5);
  EXPECT_EQ(draw(), expected);
}

TEST_F(RuntimeRandom, ACategoryOfWeightZeroIsNotDrawnWhereF16NoiseRoundsToZero) {
  const Tensor weights = from_values({1.0F, 0.0F, 2.0F, 5.0F}).to(DType::f16).expand({16384, 4});
  manual_seed(1827177072);
  EXPECT_EQ(std::ranges::count(values(multinomial(weights, 2, false)), 1), 0);
}

}  // namespace
}  // namespace assay::test
