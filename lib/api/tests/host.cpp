#include <limits>

#include "support.hpp"

namespace assay::test {
namespace {

TEST(Host, TheElementTypeGivesTheDType) {
  EXPECT_EQ(from_values({1, 2}).dtype(), DType::i32);
  EXPECT_EQ(from_values(Integers{1, 2}).dtype(), DType::i64);
  EXPECT_EQ(from_values({1.0F, 2.0F}).dtype(), DType::f32);
  EXPECT_EQ(from_values({1.0, 2.0}).dtype(), DType::f64);
}

TEST(Host, ValuesAreCopiedIntoTheShape) {
  Doubles source{1, 2, 3, 4, 5, 6};
  const Tensor t = from_values(source, {2, 3});
  source[0] = 9;
  EXPECT_EQ(values(t.transpose(0, 1)), (Doubles{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(from_values({1.0}, {}).ndim(), 0);
  EXPECT_EQ(from_values(Doubles{}, {0, 3}).shape(), (Integers{0, 3}));
  EXPECT_EQ(values(from_values(Doubles{})), Doubles{});
}

TEST(Host, ValuesMustFillTheShape) {
  EXPECT_TRUE(refuses("shape [2, 2] but received 3", [] { from_values({1, 2, 3}, {2, 2}); }));
  EXPECT_TRUE(refuses("[from_values]", [] { from_values(Doubles{}, {1LL << 32, 1LL << 32}); }));
  EXPECT_TRUE(refuses("shape", [] { from_values({1, 2}, {-1, -2}); }));
}

TEST(Host, ReadsEveryDType) {
  for (const DType dtype :
       {DType::f16, DType::bf16, DType::f32, DType::f64, DType::i32, DType::i64}) {
    const Tensor t = from_values({-3, 0, 96}).to(dtype);
    EXPECT_EQ(t.to_vector<float>(), (std::vector<float>{-3, 0, 96}));
    EXPECT_EQ(t.to_vector<std::int64_t>(), (Integers{-3, 0, 96}));
    EXPECT_EQ(t.to_vector<bool>(), (std::vector<bool>{true, false, true}));
    EXPECT_EQ(t.sum().item<double>(), 93);
  }
}

TEST(Host, LargeIntegersAndDoublesStayExact) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Integers large{Limits::min(), (1LL << 53) + 1, Limits::max()};
  EXPECT_EQ(from_values(large).to_vector<std::int64_t>(), large);
  EXPECT_EQ(from_values({0.1}).item<double>(), 0.1);
}

TEST(Host, IntegersTruncateButNeverWrap) {
  EXPECT_EQ(from_values({-2.9, 2147483647.5}).to_vector<int>(), (std::vector{-2, 2147483647}));
  EXPECT_THROW(from_values({2147483648.0}).item<int>(), Error);
  EXPECT_THROW(from_values({0x1p63}).item<std::int64_t>(), Error);
  EXPECT_THROW(from_values({std::numeric_limits<float>::quiet_NaN()}).item<int>(), Error);
  EXPECT_THROW(from_values(Integers{1LL << 40}).item<int>(), Error);
  EXPECT_THROW(from_values({-1}).item<unsigned>(), Error);
}

TEST(Host, ItemNeedsOneElement) {
  EXPECT_EQ(ones({1, 1}).item<int>(), 1);
  EXPECT_TRUE(refuses("expected one element but received 2", [] { ones({2}).item<int>(); }));
  EXPECT_TRUE(refuses("expected one element but received 0", [] { ones({0}).item<int>(); }));
}

}  // namespace
}  // namespace assay::test
