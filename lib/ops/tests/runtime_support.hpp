#pragma once

// The runtime tests call the library through a table that records which functions ran.
#define ASSAY_DYNAMIC_API

#include <thread>

#include "../../api/tests/support.hpp"

namespace assay::test {

/// The recording table, for what only C can do, such as passing a null handle.
const Api& c_api();

/// Installs the recording table, and fails a test that leaks a tensor handle.
class RuntimeTest : public testing::Test {
 protected:
  void SetUp() override {
    install_api(c_api());
    live_at_start_ = assay_live_tensor_count();
  }
  void TearDown() override { EXPECT_EQ(assay_live_tensor_count(), live_at_start_); }

 private:
  std::int64_t live_at_start_ = 0;
};

/// A one-dimensional f64 leaf that requires a gradient.
inline Tensor leaf(const Doubles& data) { return from_values(data).set_requires_grad(true); }

template <class Action>
void on_another_thread(Action action) {
  std::thread(action).join();
}

}  // namespace assay::test
