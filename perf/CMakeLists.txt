find_package(benchmark REQUIRED)

# What runs in the subject's worker.
file(GLOB sources CONFIGURE_DEPENDS workloads/*.cpp)
add_library(assay_workloads STATIC ${sources})
target_link_libraries(assay_workloads PUBLIC assay_execution PRIVATE assay_models fmt::fmt-header-only)
find_path(ASSAY_VALGRIND_INCLUDE_DIR valgrind/callgrind.h DOC "Lets `assay bench` count instructions")
if(ASSAY_VALGRIND_INCLUDE_DIR)
  set_source_files_properties(workloads/meters.cpp PROPERTIES COMPILE_DEFINITIONS ASSAY_WITH_CALLGRIND)
  target_include_directories(assay_workloads SYSTEM PRIVATE "${ASSAY_VALGRIND_INCLUDE_DIR}")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_perf STATIC ${sources})
target_link_libraries(assay_perf
  PUBLIC assay_reports
  PRIVATE assay_models benchmark::benchmark)

if(ASSAY_BUILD_OPS)
  add_library(assay_aten_peer MODULE peers/aten.cpp)
  target_include_directories(assay_aten_peer PRIVATE "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_SOURCE_DIR}")
  target_link_libraries(assay_aten_peer PRIVATE assay_api Assay::torch)
  # Some of libtorch's classes have another layout without NDEBUG.
  target_compile_definitions(assay_aten_peer PRIVATE NDEBUG)
  target_link_options(assay_aten_peer PRIVATE LINKER:--no-undefined)
  set_target_properties(assay_aten_peer PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endif()
