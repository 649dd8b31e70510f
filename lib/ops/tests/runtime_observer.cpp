#include <dlfcn.h>

#include <nlohmann/json.hpp>

#include "runtime_support.hpp"

// cli/tests/test_transfers.py has what needs a device.
namespace assay::test {
namespace {

using RuntimeObserver = RuntimeTest;

nlohmann::json report() { return nlohmann::json::parse(observer_report()); }

TEST_F(RuntimeObserver, WorkOnTheHostIsNoTransfer) {
  observer_start();
  const Tensor x = leaf({1, 2});
  const Tensor total = x.exp().sum();
  total.backward();
  EXPECT_GT(total.item<double>(), 0);
  observer_stop();
  EXPECT_EQ(report(), nlohmann::json::array());
}

TEST_F(RuntimeObserver, EachThreadHasOneObservationAtATime) {
  observer_start();
  EXPECT_TRUE(refuses("one is under way", [] { observer_start(); }));
  on_another_thread([] {
    EXPECT_TRUE(refuses("there is none", [] { observer_stop(); }));
    EXPECT_TRUE(refuses("there has been none", [] { (void)observer_report(); }));
    // A thread may end in the middle of one.
    observer_start();
  });
  observer_stop();
  EXPECT_TRUE(refuses("there is none", [] { observer_stop(); }));
}

TEST_F(RuntimeObserver, CountsTheWaitsThatCudaWarnsOf) {
  // What libtorch calls before it waits for a stream. It needs no GPU.
  const auto before_a_wait =
      reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "_ZN3c104cuda21warn_or_error_on_syncEv"));
  if (before_a_wait == nullptr) {
    GTEST_SKIP() << "this libtorch has no CUDA";
  }
  testing::internal::CaptureStderr();
  observer_start();
  before_a_wait();
  before_a_wait();
  observer_stop();
  before_a_wait();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  ASSERT_EQ(report().size(), 1);
  EXPECT_EQ(report()[0]["kind"], "wait");
  EXPECT_EQ(report()[0]["count"], 2);

  observer_start();
  observer_stop();
  EXPECT_EQ(report(), nlohmann::json::array());
}

}  // namespace
}  // namespace assay::test
