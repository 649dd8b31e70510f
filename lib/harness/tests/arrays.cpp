#include <gtest/gtest.h>

#include <cmath>

#include "harness/layout.hpp"

namespace assay::harness {
namespace {

TEST(Rounding, GoesToNearestEvenInOneStep) {
  EXPECT_EQ(round_to(DType::bf16, 257), 256);
  EXPECT_EQ(round_to(DType::bf16, 259), 260);
  // By way of f32 this would become a tie, and go down.
  EXPECT_EQ(round_to(DType::bf16, 257 + 1e-9), 258);
  EXPECT_EQ(round_to(DType::f16, 65519), 65504);
  EXPECT_EQ(round_to(DType::f16, -65520), -HUGE_VAL);
  EXPECT_EQ(round_to(DType::f16, 0x1.8p-25), 0x1p-24);
}

TEST(Arrays, EveryHalfValueSurvivesReadingAndWriting) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (int bits = 0; bits < 1 << 16; ++bits) {
      const Array original{
          dtype, {1}, {static_cast<std::uint8_t>(bits), static_cast<std::uint8_t>(bits >> 8)}};
      Array copy = Array::zeros(dtype, {1});
      copy.set(0, original.real(0));
      ASSERT_TRUE(std::isnan(original.real(0)) ? std::isnan(copy.real(0)) : copy == original)
          << bits;
    }
  }
}

TEST(Layouts, GivePositionsInLogicalOrder) {
  const Layout transposed{{1, 2}, 5};
  EXPECT_EQ(storage_positions({2, 3}, transposed), (Shape{5, 7, 9, 6, 8, 10}));
  EXPECT_EQ(storage_extent({2, 3}, transposed), 11);
  EXPECT_TRUE(is_row_major({1, 3}, {{99, 1}}));
  EXPECT_FALSE(is_row_major({2, 3}, {{1, 2}}));
}

TEST(Layouts, OverlappingElementsTakeTheFirstValue) {
  Array array = Array::of(DType::i32, {2, 2}, std::vector<double>{1, 2, 3, 4});
  unify_overlaps(array, {{1, 0}});
  EXPECT_EQ(array.reals(), (std::vector<double>{1, 1, 3, 3}));
}

}  // namespace
}  // namespace assay::harness
