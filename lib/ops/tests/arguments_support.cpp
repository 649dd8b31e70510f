#include "arguments_support.hpp"

#include <functional>
#include <iterator>
#include <numeric>

namespace assay::ops::test {

std::string message_of(char* message) {
  std::string text = message != nullptr ? message : "";
  assay_free_string(message);
  return text;
}

testing::AssertionResult refused(char* message, std::string_view text) {
  const std::string received = message_of(message);
  if (received.find(text) == std::string::npos) {
    return testing::AssertionFailure() << "the message was \"" << received << '"';
  }
  return testing::AssertionSuccess();
}

Values values(AssayTensor t) {
  AssayTensor wide = nullptr;
  EXPECT_EQ(message_of(assay_to_dtype(t, ASSAY_F64, &wide)), "");
  Values data(assay_numel(t));
  EXPECT_EQ(message_of(assay_copy_data(wide, data.data(), std::ssize(data) * sizeof(double))), "");
  assay_free_tensor(wide);
  return data;
}

void CTest::TearDown() {
  assay_set_workarounds(1);
  for (AssayTensor t : owned_) {
    assay_free_tensor(t);
  }
  EXPECT_EQ(untouched_, sentinel_);
  EXPECT_EQ(assay_live_tensor_count(), live_at_start_);
}

AssayTensor CTest::tensor(const Shape& shape, const Values& data, int dtype) {
  Values filled(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  for (size_t i = 0; i < filled.size(); ++i) {
    filled[i] = data[i % data.size()];
  }
  AssayTensor wide =
      call(assay_from_blob, filled.data(), shape.data(), shape.size(), ASSAY_F64, ASSAY_CPU, 0);
  return call(assay_to_dtype, wide, dtype);
}

AssayTensor CTest::indices(const Values& data) {
  return tensor({std::ssize(data)}, data, ASSAY_I64);
}

AssayTensor CTest::view(AssayTensor t, const Shape& shape, const Shape& strides, int64_t offset) {
  return call(assay_as_strided, t, shape.data(), shape.size(), strides.data(), offset);
}

}  // namespace assay::ops::test
