// The simulated device as a program sees it through the op library.

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>

#include <cstdlib>

#include "api/tests/support.hpp"

namespace assay::test {
namespace {

constexpr Device kSim = Device::plugin();

class Sim : public testing::Test {
 protected:
  static void* plugin() { return dlopen(ASSAY_SIM_LIBRARY, RTLD_NOW); }

  void SetUp() override {
    // libtorch's threads do not survive a fork.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    ASSERT_NE(plugin(), nullptr) << dlerror();
  }
};

c10::CachingAllocator::Stat allocated_bytes() {
  return c10::getDeviceAllocator(c10::kPrivateUse1)->getDeviceStats(0).allocated_bytes[0];
}

/// Ends the process, with status 0 if ops, copies and waits all fail as on a lost device.
[[noreturn]] void exit_with_proof_of_loss(const Tensor& earlier) {
  constexpr std::string_view kText = "sim error: device-side assert triggered";
  const bool calls_fail = refuses(kText, [&] { return earlier.exp(); }) &&
                          refuses(kText, [&] { return values(earlier); }) &&
                          refuses(kText, [] { return to_device(ones({1}), kSim); });
  const bool host_works = values(ones({1}) + 1) == Doubles{2};
  try {
    c10::impl::getDeviceGuardImpl(c10::kPrivateUse1)->synchronizeDevice(0);
  } catch (const c10::AcceleratorError&) {
    std::_Exit(calls_fail && host_works ? 0 : 1);
  }
  std::_Exit(1);
}

TEST_F(Sim, RefusesMixedDevicesButForAScalar) {
  const Tensor host = ones({2, 2});
  const Tensor device = ones({2, 2}, DType::f32, kSim);
  EXPECT_TRUE(refuses("same device", [&] { return device + host; }));
  EXPECT_TRUE(refuses("same device", [&] { return matmul(host, device); }));
  EXPECT_TRUE(refuses("same device", [&] { return cat({device, host}, 0); }));
  EXPECT_TRUE(refuses("same device", [&] { return index_select(device, 0, from_values({0})); }));
  EXPECT_EQ((device + ones({})).device(), kSim);
}

TEST_F(Sim, ViewsShareMemoryAndCopiesDoNot) {
  const Tensor host = arange(0, 6, 1).reshape({2, 3});
  const Tensor device = to_device(host, kSim);
  const Tensor columns = device.transpose(0, 1).narrow(0, 1, 2);
  EXPECT_EQ(columns.strides(), (Integers{1, 3}));
  columns.add_(10);
  EXPECT_EQ(values(device), (Doubles{0, 11, 12, 3, 14, 15}));
  EXPECT_EQ(values(host), (Doubles{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(device.transpose(0, 1).exp().strides(), (Integers{1, 3}));
}

TEST_F(Sim, CountsItsMemory) {
  const std::int64_t before = allocated_bytes().current;
  {
    const Tensor t = zeros({1000}, DType::f32, kSim);
    const Tensor view = t.narrow(0, 1, 2);
    EXPECT_EQ(allocated_bytes().current, before + 4096);
  }
  EXPECT_EQ(allocated_bytes().current, before);
  EXPECT_GE(allocated_bytes().peak, before + 4096);
  EXPECT_TRUE(refuses("out of memory", [] { return empty({1 << 20, 1 << 20}, DType::f32, kSim); }));
  EXPECT_EQ(values(ones({1}, DType::f32, kSim)), Doubles{1});
}

TEST_F(Sim, TheSeedDecidesItsDraws) {
  const auto draw = [](std::uint64_t seed) {
    manual_seed(seed);
    return values(dropout(rand({32}, DType::f32, kSim), 0.5, true));
  };
  EXPECT_EQ(draw(1), draw(1));
  EXPECT_NE(draw(1), draw(2));
}

TEST_F(Sim, AutocastFollowsCuda) {
  for (const DType half : {DType::f16, DType::bf16}) {
    const Tensor x = ones({2, 2}, DType::f32, kSim).set_requires_grad(true);
    const Autocast autocast(DeviceType::plugin, half);
    const Tensor product = matmul(x, x);
    EXPECT_EQ(product.dtype(), half);
    EXPECT_EQ(product.relu().dtype(), half);
    for (const Tensor& raised :
         {product.exp(), product.softmax(0), product.sum(), product.prod()}) {
      EXPECT_EQ(raised.dtype(), DType::f32);
    }
    EXPECT_EQ(matmul(ones({1, 1}), ones({1, 1})).dtype(), DType::f32);
    product.sum().backward();
    EXPECT_EQ(x.grad().dtype(), DType::f32);
    EXPECT_EQ(values(x.grad()), (Doubles{4, 4, 4, 4}));
  }
}

TEST_F(Sim, AnIndexOutOfRangeLosesTheDevice) {
  const Tensor t = ones({2}, DType::f32, kSim);
  const auto read_past_the_end = [&] {
    (void)refuses("", [&] { return index_select(t, 0, from_values({2}, {1}, kSim)); });
    exit_with_proof_of_loss(t);
  };
  EXPECT_EXIT(read_past_the_end(), testing::ExitedWithCode(0), "");
}

TEST_F(Sim, ALossCanBePlanted) {
  const Tensor t = ones({2}, DType::f32, kSim);
  const auto plant = [&] {
    reinterpret_cast<void (*)()>(dlsym(plugin(), "assay_sim_lose_device"))();
    exit_with_proof_of_loss(t);
  };
  EXPECT_EXIT(plant(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace assay::test
