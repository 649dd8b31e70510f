#include <array>

#include "runtime_support.hpp"

namespace assay::test {
namespace {

using RuntimeTensor = RuntimeTest;

Tensor matrix() { return from_values({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {2, 3}); }

TEST_F(RuntimeTensor, CountsLiveHandles) {
  const std::int64_t before = live_tensor_count();
  Tensor first = matrix();
  const Tensor second = first.shallow_clone();
  EXPECT_EQ(live_tensor_count(), before + 2);
  first = {};
  EXPECT_EQ(live_tensor_count(), before + 1);
  EXPECT_EQ(values(second), (Doubles{1, 2, 3, 4, 5, 6}));
}

TEST_F(RuntimeTensor, FreeingNullDoesNothing) {
  const std::int64_t before = live_tensor_count();
  c_api().free_tensor(nullptr);
  EXPECT_EQ(c_api().last_error(), nullptr);
  c_api().free_string(nullptr);
  EXPECT_EQ(c_api().last_error(), nullptr);
  EXPECT_EQ(live_tensor_count(), before);
}

TEST_F(RuntimeTensor, FreeingAnArrayKeepsItsTensors) {
  AssayTensor* items = nullptr;
  int count = 0;
  ASSERT_EQ(c_api().unbind(matrix().handle(), 0, &items, &count), nullptr);
  ASSERT_EQ(count, 2);
  const Tensor first(items[0]);
  const Tensor second(items[1]);
  c_api().free_string(reinterpret_cast<char*>(items));
  EXPECT_EQ(values(first), (Doubles{1, 2, 3}));
  EXPECT_EQ(values(second), (Doubles{4, 5, 6}));
}

TEST_F(RuntimeTensor, AnExceptionLeaksNoHandle) {
  const std::int64_t before = live_tensor_count();
  EXPECT_TRUE(refuses("[matmul]", [] { (matrix() + 1).matmul(matrix().exp()); }));
  EXPECT_TRUE(refuses("[cat]", [] { cat({matrix(), ones({5})}, 0); }));
  EXPECT_TRUE(refuses("[split]", [] { matrix().split(1, 7); }));
  EXPECT_TRUE(refuses("[topk]", [] { matrix().topk(9, 0, true, true); }));
  EXPECT_TRUE(refuses("[foreach_norm]", [] { foreach_norm({matrix(), Tensor()}, 2); }));
  EXPECT_EQ(live_tensor_count(), before);
}

TEST_F(RuntimeTensor, AShallowCloneSharesDataAndAutogradState) {
  const Tensor t = from_values({1.0, 2.0});
  const Tensor clone = t.shallow_clone();
  t.fill_(3);
  EXPECT_EQ(values(clone), (Doubles{3, 3}));
  t.set_requires_grad(true);
  EXPECT_TRUE(clone.requires_grad());
  (t * t).sum().backward();
  EXPECT_EQ(values(clone.grad()), (Doubles{6, 6}));
}

TEST_F(RuntimeTensor, DescribesItsShape) {
  const Tensor t = zeros({2, 3, 4});
  EXPECT_EQ(t.ndim(), 3);
  EXPECT_EQ(t.numel(), 24);
  EXPECT_EQ(t.shape(), (Integers{2, 3, 4}));
  EXPECT_EQ(t.shape(-1), 4);
  EXPECT_EQ(t.shape(-3), 2);
  EXPECT_TRUE(refuses("[shape]", [&] { t.shape(3); }));
  EXPECT_TRUE(refuses("[shape]", [&] { t.shape(-4); }));
  EXPECT_EQ(zeros({}).ndim(), 0);
  EXPECT_EQ(zeros({}).numel(), 1);
  EXPECT_EQ(zeros({2, 0}).numel(), 0);
}

TEST_F(RuntimeTensor, DescribesItsStrides) {
  EXPECT_EQ(matrix().strides(), (Integers{3, 1}));
  EXPECT_EQ(matrix().transpose(0, 1).stride(-1), 3);
  EXPECT_EQ(ones({1}).expand({4}).stride(0), 0);
  EXPECT_TRUE(refuses("[stride]", [] { matrix().stride(2); }));
}

TEST_F(RuntimeTensor, DescribesItsDTypeAndDevice) {
  const Tensor t = zeros({1}, DType::bf16);
  EXPECT_EQ(c_api().dtype(t.handle()), 15);
  EXPECT_EQ(t.device_type(), DeviceType::cpu);
  EXPECT_EQ(t.device_index(), 0);
}

TEST_F(RuntimeTensor, DescribesItsLayout) {
  const Tensor row_major = zeros({2, 3, 4, 5});
  EXPECT_TRUE(row_major.is_contiguous());
  EXPECT_FALSE(row_major.is_channels_last());
  EXPECT_FALSE(row_major.to_channels_last().is_contiguous());
  EXPECT_TRUE(row_major.to_channels_last().is_channels_last());
  EXPECT_FALSE(matrix().transpose(0, 1).is_contiguous());
  EXPECT_FALSE(matrix().is_channels_last());
}

TEST_F(RuntimeTensor, AViewReportsItsWholeStorage) {
  EXPECT_EQ(matrix().storage_nbytes(), 24);
  EXPECT_EQ(matrix().select(0, 1).storage_nbytes(), 24);
  EXPECT_EQ(ones({1}, DType::f16).expand({100}).storage_nbytes(), 2);
}

TEST_F(RuntimeTensor, CopiesAnyLayoutOutInRowMajorOrder) {
  std::array<float, 7> buffer{};
  buffer.back() = -1;
  matrix().transpose(0, 1).copy_data(std::as_writable_bytes(std::span(buffer)));
  EXPECT_EQ(buffer, (std::array<float, 7>{1, 4, 2, 5, 3, 6, -1}));
  EXPECT_EQ(values(matrix().select(1, 2).unsqueeze(1).expand({2, 2})), (Doubles{3, 3, 6, 6}));
}

TEST_F(RuntimeTensor, CopiesBytesInTheNativeDType) {
  std::array<std::uint16_t, 1> bits{};
  ones({1}, DType::f16).copy_data(std::as_writable_bytes(std::span(bits)));
  EXPECT_EQ(bits[0], 0x3C00);
  ones({1}, DType::bf16).copy_data(std::as_writable_bytes(std::span(bits)));
  EXPECT_EQ(bits[0], 0x3F80);
}

TEST_F(RuntimeTensor, AShortBufferIsRefusedAndUntouched) {
  using Bytes = std::array<std::byte, 23>;
  Bytes buffer{};
  EXPECT_TRUE(refuses("[copy_data]", [&] { matrix().copy_data(buffer); }));
  EXPECT_EQ(buffer, Bytes{});
}

TEST_F(RuntimeTensor, LastErrorDescribesThisThreadsLastDirectCall) {
  const Tensor t = matrix();
  EXPECT_EQ(c_api().ndim(nullptr), -1);
  ASSERT_NE(c_api().last_error(), nullptr);
  on_another_thread([] { EXPECT_EQ(c_api().last_error(), nullptr); });
  ASSERT_NE(c_api().last_error(), nullptr);
  EXPECT_TRUE(std::string_view(c_api().last_error()).starts_with("[ndim]"));
  EXPECT_EQ(c_api().ndim(t.handle()), 2);
  EXPECT_EQ(c_api().last_error(), nullptr);
}

TEST_F(RuntimeTensor, SeveralThreadsReadOneTensor) {
  const Tensor shared = matrix().transpose(0, 1);
  const auto read = [&shared] {
    for (int round = 0; round < 100; ++round) {
      ASSERT_EQ(values(shared), (Doubles{1, 4, 2, 5, 3, 6}));
      ASSERT_EQ(shared.shallow_clone().sum().item<int>(), 21);
    }
  };
  const std::array readers{std::jthread(read), std::jthread(read), std::jthread(read)};
}

}  // namespace
}  // namespace assay::test
