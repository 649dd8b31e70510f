# Defines the imported target Assay::torch, and the variables torch_*. find_package(Torch) is
# avoided because it needs nvcc and puts the system's NCCL and CUDA runtime ahead of the ones that
# torch was built with.

set(ASSAY_TORCH_PREFIX "" CACHE PATH
  "A libtorch zip, a conda prefix or a wheel's torch folder; empty for the wheel of Python3_EXECUTABLE")

set(torch_prefix "${ASSAY_TORCH_PREFIX}")
if(NOT torch_prefix)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -c
      "import importlib.util; print(importlib.util.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch_prefix
    OUTPUT_STRIP_TRAILING_WHITESPACE
    ERROR_QUIET)
  if(NOT torch_prefix)
    message(FATAL_ERROR "${Python3_EXECUTABLE} has no torch. Install it, or set one of these:\n"
      "  Python3_EXECUTABLE, to a Python that has torch\n"
      "  ASSAY_TORCH_PREFIX, to an unpacked libtorch zip or a conda prefix\n"
      "  ASSAY_BUILD_OPS=OFF, to judge a library of your own without libtorch\n")
  endif()
endif()

find_library(torch_cpu_library torch_cpu PATHS "${torch_prefix}/lib" NO_DEFAULT_PATH NO_CACHE)
find_library(torch_cuda_library torch_cuda PATHS "${torch_prefix}/lib" NO_DEFAULT_PATH NO_CACHE)
find_library(torch_c10_library c10 PATHS "${torch_prefix}/lib" NO_DEFAULT_PATH NO_CACHE)
if(NOT torch_cpu_library OR NOT torch_c10_library OR NOT EXISTS "${torch_prefix}/include/ATen/ATen.h")
  message(FATAL_ERROR "Expected libtorch's include/ATen and lib/libtorch_cpu under ${torch_prefix}.")
endif()

# Only a wheel's version names its variant, such as +cu130.
set(torch_version_file version.py)
if(NOT EXISTS "${torch_prefix}/${torch_version_file}")
  set(torch_version_file include/torch/headeronly/version.h)
endif()
file(READ "${torch_prefix}/${torch_version_file}" version_text)
if(NOT version_text MATCHES "(__version__ =|define TORCH_VERSION )[^'\"]*['\"]([^'\"]+)")
  message(FATAL_ERROR "Expected libtorch's version in ${torch_prefix}/${torch_version_file}.")
endif()
set(torch_version "${CMAKE_MATCH_2}")
message(STATUS "libtorch ${torch_version}: ${torch_prefix}")

# A conda prefix has a libstdc++ of its own, which must come before the system's.
find_file(torch_libstdcxx libstdc++.so.6 PATHS "${torch_prefix}/lib" NO_DEFAULT_PATH NO_CACHE)

add_library(Assay::torch INTERFACE IMPORTED)
target_include_directories(Assay::torch INTERFACE
  "${torch_prefix}/include" "${torch_prefix}/include/torch/csrc/api/include")
# Some of libtorch's classes have another layout without NDEBUG, which Release defines itself.
target_compile_definitions(Assay::torch INTERFACE $<$<NOT:$<CONFIG:Release>>:NDEBUG>)
target_link_directories(Assay::torch INTERFACE "${torch_prefix}/lib")
target_link_libraries(Assay::torch INTERFACE "${torch_cpu_library}" "${torch_c10_library}")
if(torch_cuda_library)
  # Nothing names a symbol of libtorch_cuda, which registers its kernels when it loads.
  target_link_libraries(Assay::torch INTERFACE
    "-Wl,--push-state,--no-as-needed" "${torch_cuda_library}" "-Wl,--pop-state")
endif()
