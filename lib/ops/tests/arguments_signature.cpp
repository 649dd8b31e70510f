#include <array>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

using SignatureChecks = CTest;

TEST_F(SignatureChecks, NameTheNullArgument) {
  AssayTensor t = tensor({2});
  EXPECT_EQ(message_of(assay_add(t, nullptr, out())),
            "[add] expected b to be non-null but received NULL");
  EXPECT_TRUE(refused(assay_add(t, t, nullptr), "result to be non-null"));
  EXPECT_TRUE(refused(assay_sort(t, 0, 0, out(), nullptr), "indices to be non-null"));
  EXPECT_TRUE(refused(assay_reshape(t, nullptr, 1, out()), "shape to be non-null"));
  EXPECT_TRUE(refused(assay_copy_data(t, nullptr, 8), "buffer to be non-null"));
  EXPECT_TRUE(refused(assay_foreach_norm(&t, 1, 2, nullptr), "results to be non-null"));
  const std::array<AssayTensor, 2> list{t, nullptr};
  EXPECT_TRUE(refused(assay_cat(list.data(), 2, 0, out()), "tensors[1] to be non-null"));
}

TEST_F(SignatureChecks, RefuseNegativeLengths) {
  AssayTensor t = tensor({2});
  EXPECT_TRUE(refused(assay_cat(&t, -1, 0, out()), "tensors_len to be at least 0"));
  EXPECT_TRUE(refused(assay_foreach_add_list_(&t, &t, -1, 1), "count to be at least 0"));
}

TEST_F(SignatureChecks, AcceptNullForAnEmptyList) {
  EXPECT_EQ(assay_ndim(call(assay_zeros, nullptr, 0, ASSAY_F32, ASSAY_CPU, 0)), 0);
  EXPECT_EQ(message_of(assay_foreach_sqrt_(nullptr, 0)), "");
}

TEST_F(SignatureChecks, RefuseUnknownCodes) {
  EXPECT_TRUE(refused(assay_eye(1, 99, ASSAY_CPU, 0, out()), "expected dtype"));
  EXPECT_TRUE(refused(assay_eye(1, ASSAY_F32, 3, 0, out()), "expected device_type"));
  EXPECT_TRUE(refused(assay_eye(1, ASSAY_F32, ASSAY_CPU, 1, out()), "expected device_index"));
  EXPECT_TRUE(refused(assay_sum_dim(tensor({2}), 0, 2, out()), "keepdim to be 0 or 1"));
}

TEST_F(SignatureChecks, AnAbsentDeviceIsUnsupported) {
  const std::string message = message_of(assay_eye(1, ASSAY_F32, ASSAY_PLUGIN, 0, out()));
  EXPECT_TRUE(message.starts_with("unsupported: [eye] ")) << message;
}

TEST_F(SignatureChecks, ADtypeOutsideTheRowIsAnOrdinaryError) {
  EXPECT_EQ(message_of(assay_gelu(tensor({1}, {1}, ASSAY_I32), out())),
            "[gelu] expected t to be f16, bf16, f32 or f64 but received i32");
  EXPECT_TRUE(refused(assay_rand(nullptr, 0, ASSAY_I64, ASSAY_CPU, 0, out()), "expected dtype"));
}

TEST_F(SignatureChecks, AnErrorOfLibtorchIsOneLine) {
  const std::string message = message_of(assay_matmul(tensor({2, 3}), tensor({2, 3}), out()));
  EXPECT_TRUE(message.starts_with("[matmul] ")) << message;
  EXPECT_EQ(message.find('\n'), std::string::npos) << message;
}

}  // namespace
}  // namespace assay::ops::test
