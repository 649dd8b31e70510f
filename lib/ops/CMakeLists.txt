include("${PROJECT_SOURCE_DIR}/cmake/Torch.cmake")

assay_generate(op_declarations ops/declarations.hpp)
assay_generate(entry_points ops/entry_points.cpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp abi/*.cpp workarounds/*.cpp)
add_library(assay_ops SHARED ${sources}
  "${ASSAY_GENERATED_DIR}/ops/declarations.hpp"
  "${ASSAY_GENERATED_DIR}/ops/entry_points.cpp")
target_include_directories(assay_ops PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(assay_ops PUBLIC assay_api PRIVATE Assay::torch)
target_precompile_headers(assay_ops PRIVATE <ATen/ATen.h>)
# -fpch-preprocess lets ccache see the precompiled header.
target_compile_options(assay_ops PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
# These files loop over elements themselves, which GCC does not vectorise at -O2.
set_source_files_properties(
  workarounds/activation.cpp workarounds/standardize.cpp workarounds/widen_extreme.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-Wno-maybe-uninitialized" SKIP_PRECOMPILE_HEADERS ON)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map")
target_link_options(assay_ops PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
set_target_properties(assay_ops PROPERTIES
  OUTPUT_NAME assay
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH_USE_LINK_PATH ON
  LINK_DEPENDS "${exports}")

find_package(nlohmann_json REQUIRED)
assay_add_unit_tests(ops assay_ops nlohmann_json::nlohmann_json)
