set(generated "${ASSAY_GENERATED_DIR}/ops/entry_points.cpp")
set_property(SOURCE "${generated}" PROPERTY GENERATED ON)
file(GLOB loops CONFIGURE_DEPENDS workarounds/loops/*.cpp)
add_library(assay_ops SHARED ${loops} ${generated})
assay_add_folders(assay_ops abi checks families gpu ranks runtime workarounds/mechanisms)
foreach(group elementwise images movement products reductions updates)
  assay_add_folders(assay_ops workarounds/families/${group})
endforeach()
target_include_directories(assay_ops PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(assay_ops PUBLIC assay_api PRIVATE Assay::torch)
target_precompile_headers(assay_ops PRIVATE <ATen/ATen.h>)
# -fpch-preprocess lets ccache see the precompiled header.
target_compile_options(assay_ops PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
# GCC does not vectorise these loops at -O2. NaN and infinities keep their meaning.
set_source_files_properties(${loops} PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno;-ffp-contract=fast"
  SKIP_PRECOMPILE_HEADERS ON)

include(gpu/Cuda.cmake)
include(ranks/Collectives.cmake)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map")
target_link_options(assay_ops PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
set_target_properties(assay_ops PROPERTIES
  OUTPUT_NAME assay
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH_USE_LINK_PATH ON
  LINK_DEPENDS "${exports}")

assay_add_unit_tests(ops assay_ops nlohmann_json::nlohmann_json)
