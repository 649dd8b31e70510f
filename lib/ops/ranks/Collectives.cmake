# ranks/*.cpp compile against any libtorch. Only ranks/nccl/ needs NCCL and CUDA's headers.

# libtorch has Gloo inside, but not the headers that its own ProcessGroupGloo.hpp includes.
find_path(ASSAY_GLOO_INCLUDE_DIR gloo/algorithm.h REQUIRED)
target_include_directories(assay_ops SYSTEM PRIVATE "${ASSAY_GLOO_INCLUDE_DIR}")

if(ASSAY_HAS_NCCL)
  assay_add_cuda_sources(ranks/nccl/linked.cpp)
else()
  target_sources(assay_ops PRIVATE ranks/nccl/absent.cpp)
endif()

if(ASSAY_HAS_NCCL AND TARGET assay_stub_cuda)
  add_subdirectory(tests/stub_nccl)
endif()
