// The header over small hand-made tables, which stand for a partial library of another project.
#define ASSAY_DYNAMIC_API

#include <cstdlib>
#include <cstring>

#include "support.hpp"

namespace assay::test {
namespace {

int tensors_freed = 0;
int strings_freed = 0;
int storage = 0;

Api small_library() {
  Api api;
  api.eye = [](std::int64_t, int, int, int, AssayTensor* result) -> char* {
    *result = reinterpret_cast<AssayTensor>(&storage);
    return nullptr;
  };
  api.neg = [](AssayTensor, AssayTensor*) { return strdup("[neg] refused"); };
  api.ndim = [](AssayTensor tensor) { return tensor == nullptr ? -1 : 2; };
  api.free_tensor = [](AssayTensor) { ++tensors_freed; };
  api.free_string = [](char* text) {
    ++strings_freed;
    std::free(text);
  };
  return api;
}

class DynamicApi : public testing::Test {
 protected:
  void SetUp() override {
    tensors_freed = 0;
    strings_freed = 0;
    install_api(small_library());
  }
  void TearDown() override { install_api({}); }
};

TEST_F(DynamicApi, CallsTheInstalledTable) {
  const Tensor tensor = eye(2);
  EXPECT_EQ(static_cast<void*>(tensor.handle()), &storage);
  EXPECT_EQ(tensor.ndim(), 2);
}

TEST_F(DynamicApi, AMissingFunctionIsUnsupported) {
  try {
    eye(2).exp();
    FAIL() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "unsupported: the library has no function exp");
  }
  EXPECT_EQ(tensors_freed, 1);
  EXPECT_TRUE(refuses("unsupported:", [] { eye(2).numel(); }));
  EXPECT_TRUE(refuses("unsupported:", [] { const NoGrad guard; }));
}

TEST_F(DynamicApi, ThrowsAndReleasesTheMessage) {
  EXPECT_TRUE(refuses("[neg] refused", [] { eye(2).neg(); }));
  EXPECT_EQ(strings_freed, 1);
}

TEST_F(DynamicApi, AFailureWithoutLastErrorStillThrows) {
  EXPECT_TRUE(refuses("[ndim] failed", [] { Tensor().ndim(); }));
}

TEST_F(DynamicApi, TheLastCopyReleasesTheHandle) {
  Tensor first = eye(2);
  Tensor second = first;
  first = {};
  EXPECT_EQ(tensors_freed, 0);
  EXPECT_EQ(second.ndim(), 2);
  second = {};
  EXPECT_EQ(tensors_freed, 1);
}

TEST_F(DynamicApi, AHandleGoesBackToTheLibraryThatMadeIt) {
  Tensor tensor = eye(2);
  const Api previous = install_api({});
  EXPECT_EQ(previous.eye, small_library().eye);
  tensor = {};
  EXPECT_EQ(tensors_freed, 1);
}

}  // namespace
}  // namespace assay::test
