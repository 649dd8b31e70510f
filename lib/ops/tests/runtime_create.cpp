#include "runtime_support.hpp"

namespace assay::test {
namespace {

using RuntimeCreate = RuntimeTest;

TEST_F(RuntimeCreate, EmptyHasTheMetadataAskedFor) {
  for (const DType dtype :
       {DType::f16, DType::bf16, DType::f32, DType::f64, DType::i32, DType::i64}) {
    const Tensor t = empty({2, 3}, dtype);
    EXPECT_EQ(t.dtype(), dtype);
    EXPECT_EQ(t.shape(), (Integers{2, 3}));
    EXPECT_EQ(t.strides(), (Integers{3, 1}));
    EXPECT_EQ(t.device(), Device::cpu());
    EXPECT_EQ(t.fill_(2).sum().item<int>(), 12);
  }
  EXPECT_EQ(empty({}).ndim(), 0);
  EXPECT_EQ(empty({0, 3}).numel(), 0);
}

TEST_F(RuntimeCreate, EmptyRefusesImpossibleRequests) {
  EXPECT_TRUE(refuses("[empty]", [] { empty({2, -1}); }));
  EXPECT_TRUE(refuses("[empty]", [] { empty({1LL << 40, 1LL << 40}); }));
  EXPECT_TRUE(refuses("dtype", [] { empty({1}, static_cast<DType>(99)); }));
  EXPECT_TRUE(refuses("device", [] { empty({1}, DType::f32, {static_cast<DeviceType>(99)}); }));
}

}  // namespace
}  // namespace assay::test
