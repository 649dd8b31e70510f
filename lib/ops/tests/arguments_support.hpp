#pragma once

// These tests use the plain C header, which lets them pass what the C++ header cannot.

#include <assay/assay.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

namespace assay::ops::test {

using Shape = std::vector<int64_t>;
using Values = std::vector<double>;

/// Takes a call's message, which is empty if the call succeeded.
std::string message_of(char* message);

/// Whether the call failed with a message that holds `text`.
testing::AssertionResult refused(char* message, std::string_view text);

/// The elements in row-major order.
Values values(AssayTensor t);

/// Frees the tensors that a test makes, and fails a test in which a call leaks one.
class CTest : public testing::Test {
 protected:
  void TearDown() override;

  /// Calls a function that has one tensor result, and must succeed.
  template <class Function, class... Args>
  AssayTensor call(Function function, Args... args) {
    AssayTensor result = nullptr;
    EXPECT_EQ(message_of(function(args..., &result)), "");
    owned_.push_back(result);
    return result;
  }

  /// `data` is repeated to fill the shape.
  AssayTensor tensor(const Shape& shape, const Values& data = {1}, int dtype = ASSAY_F32);
  AssayTensor indices(const Values& data);
  AssayTensor view(AssayTensor t, const Shape& shape, const Shape& strides, int64_t offset = 0);

  /// The out-pointer for calls that are to be refused. It must stay as it is.
  AssayTensor* out() { return &untouched_; }

 private:
  int64_t live_at_start_ = assay_live_tensor_count();
  std::vector<AssayTensor> owned_;
  AssayTensor sentinel_ = reinterpret_cast<AssayTensor>(this);
  AssayTensor untouched_ = sentinel_;
};

}  // namespace assay::ops::test
