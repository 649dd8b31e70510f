// The stub computes nothing, but refuses a launch whose dimensions a GPU would refuse.

#include <cuda_runtime_api.h>

#include "../../../api/tests/support.hpp"
#include "stub.hpp"

namespace assay::test {
namespace {

cudaError_t launch(dim3 grid, dim3 block, std::size_t shared_bytes = 0) {
  const int kernels = stub_kernels_run();
  const cudaError_t error = cudaLaunchKernel(nullptr, grid, block, nullptr, shared_bytes, nullptr);
  EXPECT_EQ(cudaGetLastError(), error);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(stub_kernels_run(), kernels + (error == cudaSuccess ? 1 : 0));
  return error;
}

TEST(StubLaunch, TakesJustTheDimensionsThatAGpuTakes) {
  EXPECT_EQ(launch({2147483647, 65535, 65535}, {16, 1, 64}, 227 << 10), cudaSuccess);
  for (const dim3 grid :
       {dim3(0), dim3(1, 0), dim3(1, 1, 0), dim3(2147483648), dim3(1, 65536), dim3(1, 1, 65536)}) {
    EXPECT_EQ(launch(grid, 1), cudaErrorInvalidConfiguration);
  }
  for (const dim3 block : {dim3(0), dim3(1025), dim3(1, 1, 65), dim3(33, 32)}) {
    EXPECT_EQ(launch(1, block), cudaErrorInvalidConfiguration);
  }
  EXPECT_EQ(launch(1, 1, (227 << 10) + 1), cudaErrorInvalidConfiguration);
}

}  // namespace
}  // namespace assay::test
