find_package(benchmark REQUIRED)

# What runs in the subject's worker.
assay_add_part(assay_workloads workloads)
target_link_libraries(assay_workloads
  PUBLIC assay_execution
  PRIVATE assay_e2e_training assay_models fmt::fmt-header-only)
find_path(ASSAY_VALGRIND_INCLUDE_DIR valgrind/callgrind.h DOC "Lets `assay bench` count instructions")
if(ASSAY_VALGRIND_INCLUDE_DIR)
  target_compile_definitions(assay_workloads PRIVATE ASSAY_WITH_CALLGRIND)
  target_include_directories(assay_workloads SYSTEM PRIVATE "${ASSAY_VALGRIND_INCLUDE_DIR}")
endif()

assay_add_part(assay_perf benchmarks timing)
target_link_libraries(assay_perf
  PUBLIC assay_reports
  PRIVATE assay_cases assay_models benchmark::benchmark)

if(ASSAY_BUILD_OPS)
  add_library(assay_aten_peer MODULE peers/aten.cpp)
  target_include_directories(assay_aten_peer PRIVATE "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_SOURCE_DIR}")
  target_link_libraries(assay_aten_peer PRIVATE assay_api Assay::torch)
  target_link_options(assay_aten_peer PRIVATE LINKER:--no-undefined)
  set_target_properties(assay_aten_peer PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endif()

if(ASSAY_BUILD_TESTS AND ASSAY_BUILD_OPS)
  assay_add_unit_tests(training_workloads assay_perf assay_workloads assay_models
    SOURCES tests/training_workloads.cpp)
  target_compile_definitions(assay_training_workloads_tests
    PRIVATE ASSAY_LIBRARY="$<TARGET_FILE:assay_ops>")
  add_dependencies(assay_training_workloads_tests assay_ops)

  assay_add_pytest(perf.peer unit "${CMAKE_CURRENT_SOURCE_DIR}/tests/test_peer.py")
  set_tests_properties(perf.peer PROPERTIES ENVIRONMENT_MODIFICATION
    "PYTHONPATH=path_list_append:${CMAKE_CURRENT_SOURCE_DIR}/peers:${PROJECT_SOURCE_DIR}/python")
endif()
