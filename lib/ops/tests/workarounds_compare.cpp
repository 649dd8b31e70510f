#include "runtime_support.hpp"

namespace assay::test {
namespace {

// The reference accepts PyTorch's rounding of the scalar too, so no case can check this.
TEST(CompareWorkarounds, AWholeScalarIsNotRoundedToAHalfType) {
  const Tensor t = full({1}, 256, DType::bf16);
  EXPECT_EQ(t.eq_scalar(257).item<int>(), 0);
  EXPECT_EQ(t.lt_scalar(257).item<int>(), 1);
  EXPECT_EQ(full({1}, 0.1).eq_scalar(0.1).item<int>(), 1);
}

}  // namespace
}  // namespace assay::test
