#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"
#include "harness/support/message_pack.hpp"
#include "harness/tensor/layout.hpp"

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

TEST(Arrays, ConvertF16AsTheCompilerDoes) {
  Array array = Array::zeros(DType::f16, {1});
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const double value = std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
    if (!std::isfinite(value)) {
      continue;
    }
    // The value itself, the tie above it, and both sides of that.
    for (const double steps : {0.0, 0.499, 0.5, 0.501}) {
      const double given = value + (steps * ulp_at(DType::f16, value));
      array.set(0, given);
      ASSERT_EQ(array.real(0), static_cast<double>(static_cast<_Float16>(given))) << given;
    }
  }
}

TEST(Arrays, RepeatTheirValuesToFillTheShape) {
  using Values = std::vector<double>;
  const Values values = {1, 2, 3};
  EXPECT_EQ(Array::of(DType::bf16, {8}, values).reals(), (Values{1, 2, 3, 1, 2, 3, 1, 2}));
  EXPECT_EQ(Array::of(DType::i64, {2}, values).reals(), (Values{1, 2}));
}

TEST(MessagePack, GivesBackEveryKindOfValue) {
  const Json message = {{"data", Json::binary(Bytes(70'000, 7))},
                        {"items", {nullptr, true, -3, 1ULL << 63, 0.5, 0.1, "text"}},
                        {"nothing", Json::object()}};
  EXPECT_TRUE(unpack(Json::to_msgpack(message)) == message);
}

TEST(MessagePack, RefusesWhatIsNotOneWholeValue) {
  const Bytes cut_short = {0x92, 0x01};
  const Bytes two_values = {0x01, 0x02};
  const Bytes huge_list = {0xdd, 0xff, 0xff, 0xff, 0xff};
  const Bytes number_as_key = {0x81, 0x01, 0x02};
  Bytes deeply_nested(1000, 0x91);
  deeply_nested.push_back(0x01);
  for (const Bytes& bytes :
       {Bytes(), cut_short, two_values, huge_list, number_as_key, deeply_nested}) {
    EXPECT_THROW(unpack(bytes), Error) << testing::PrintToString(bytes);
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
