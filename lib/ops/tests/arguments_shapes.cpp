#include <array>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

using ShapeErrors = CTest;

TEST_F(ShapeErrors, OfProductsNameTheArgument) {
  AssayTensor t = tensor({2, 3});
  EXPECT_TRUE(refused(assay_matmul(t, t, out()), "b to have 3 rows"));
  EXPECT_TRUE(
      refused(assay_matmul(tensor({2, 1, 1}), tensor({3, 1, 1}), out()), "b to have batch"));
  EXPECT_TRUE(refused(assay_matmul(t, tensor({3, 1}, {1}, ASSAY_F64), out()), "b to be f32"));
  EXPECT_TRUE(refused(assay_linear(t, tensor({3, 2}), nullptr, out()), "weight to have width 3"));
  EXPECT_TRUE(refused(assay_linear(t, t, tensor({3}), out()), "expected bias"));
  EXPECT_TRUE(refused(assay_addmm(t, t, t, 1, 1, out()), "mat2 to have 3 rows"));
  EXPECT_TRUE(refused(assay_addmm(t, t, tensor({3, 2}), 1, 1, out()), "expected bias"));
}

TEST_F(ShapeErrors, OfAttentionNameTheArgument) {
  AssayTensor t = tensor({2, 2, 4});
  AssayTensor other = tensor({3, 2, 4});
  const auto attend = [&](AssayTensor key, AssayTensor value, AssayTensor mask) {
    return assay_scaled_dot_product_attention(t, key, value, mask, 0, 0, 0, out());
  };
  EXPECT_TRUE(refused(attend(other, t, nullptr), "key to have batch"));
  EXPECT_TRUE(refused(attend(t, other, nullptr), "value to have batch"));
  EXPECT_TRUE(refused(attend(t, t, tensor({2, 3})), "expected attn_mask"));
}

TEST_F(ShapeErrors, OfMovesNameTheArgument) {
  AssayTensor t = tensor({2, 3});
  const std::array list{t, tensor({1, 2})};
  EXPECT_TRUE(refused(assay_cat(list.data(), 2, 0, out()), "tensors[1] to have shape [1, 3]"));
  EXPECT_TRUE(refused(assay_cat2(t, tensor({3}), 0, out()), "expected b"));
  EXPECT_TRUE(refused(assay_cat2(t, t, 2, out()), "expected dim"));
  EXPECT_TRUE(refused(assay_stack(list.data(), 2, 0, out()), "tensors[1] to have shape [2, 3]"));
  EXPECT_TRUE(refused(assay_reshape(t, Shape{4, -1}.data(), 2, out()), "shape to hold 6 elements"));
  EXPECT_TRUE(refused(assay_reshape(t, Shape{-1, -1}.data(), 2, out()), "at most one -1"));
}

TEST_F(ShapeErrors, OfIndexingNameTheArgument) {
  AssayTensor t = tensor({2, 3});
  AssayTensor index = tensor({3, 1}, {0}, ASSAY_I64);
  EXPECT_TRUE(refused(assay_gather(t, 0, indices({0}), out()), "index to have the rank of t"));
  EXPECT_TRUE(refused(assay_gather(t, 1, index, out()), "index to fit in t"));
  EXPECT_TRUE(refused(assay_scatter(t, 0, index, t, out()), "index to fit in src"));
  EXPECT_TRUE(refused(assay_scatter_add(t, 0, index, t, out()), "index to fit in src"));
}

using ChannelsLast = CTest;

TEST_F(ChannelsLast, SetsTheStrideOfASingleChannel) {
  AssayTensor t = call(assay_to_channels_last, tensor({2, 1, 3, 3}));
  EXPECT_EQ((Shape{assay_stride(t, 0), assay_stride(t, 1), assay_stride(t, 2), assay_stride(t, 3)}),
            (Shape{9, 1, 3, 1}));
}

}  // namespace
}  // namespace assay::ops::test
