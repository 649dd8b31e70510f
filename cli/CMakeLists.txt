find_package(CLI11 REQUIRED)

# A subject may bring a newer libstdc++ than the system's, as conda's libtorch does. That can only
# be loaded if the worker has not loaded the system's first.
add_executable(assay_worker worker/main.cpp)
target_link_libraries(assay_worker PRIVATE
  assay_collective_probes assay_e2e_training assay_execution assay_runtime_probes assay_workloads)
# AddressSanitizer needs the shared one from the start, to intercept exceptions.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  target_link_options(assay_worker PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
endif()
set_target_properties(assay_worker PROPERTIES OUTPUT_NAME assay-worker)

add_executable(assay_cli installation.cpp main.cpp)
assay_add_folders(assay_cli commands findings nightly options run)
target_link_libraries(assay_cli PRIVATE
  assay_cases assay_collective_suite assay_e2e_suite assay_planted assay_perf
  assay_property_suite assay_reports assay_runtime_suite CLI11::CLI11)
set_target_properties(assay_cli PROPERTIES OUTPUT_NAME assay)
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS ASSAY_VERSION="${PROJECT_VERSION}")
add_dependencies(assay_cli assay_worker)

# ./run builds the plug-ins only for the commands that load them. Another project gets them all.
add_custom_target(assay_plugins)
if(ASSAY_BUILD_OPS)
  add_dependencies(assay_cli assay_ops)
  add_dependencies(assay_plugins assay_sim assay_aten_peer)
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(assay_cli assay_plugins)
endif()

if(ASSAY_BUILD_TESTS)
  add_subdirectory(tests)
  include(tests/Nightly.cmake)
endif()
