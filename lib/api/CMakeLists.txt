set(generated assay/assay.h assay/api.hpp assay/functions.hpp assay/linked_api.hpp
  assay/detail/result_names.inc assay/detail/tensor_methods.inc ops/declarations.hpp
  ops/entry_points.cpp)
list(TRANSFORM generated PREPEND "${ASSAY_GENERATED_DIR}/")
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS functions/* codegen/*.py
  "${PROJECT_SOURCE_DIR}/reference/src/*.py")
set(run_module "${CMAKE_COMMAND}" -E env "PYTHONPATH=${ASSAY_CODEGEN_PATH}"
  "${Python3_EXECUTABLE}" -B -m)
add_custom_command(
  OUTPUT "${ASSAY_GENERATED_DIR}/stamp"
  BYPRODUCTS ${generated} "${PROJECT_BINARY_DIR}/share/assay/catalogue.json"
  COMMAND ${run_module} codegen "${PROJECT_BINARY_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E touch "${ASSAY_GENERATED_DIR}/stamp"
  DEPENDS ${inputs}
  COMMENT "Exporting the catalogue"
  VERBATIM)
add_custom_target(assay_generated DEPENDS "${ASSAY_GENERATED_DIR}/stamp")

add_library(assay_api INTERFACE)
add_dependencies(assay_api assay_generated)
target_include_directories(assay_api INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${ASSAY_GENERATED_DIR}>")
# A project in plain C knows no C++ compiler, and CMake would refuse to ask for the feature there.
target_compile_features(assay_api INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)

if(PROJECT_IS_TOP_LEVEL)
  # ./run record
  add_custom_target(assay_record
    COMMAND ${run_module} codegen.op_reference "${PROJECT_SOURCE_DIR}/docs/ops.md"
    COMMAND ${run_module} codegen.faults
    COMMAND ${run_module} codegen.released "${PROJECT_BINARY_DIR}"
    VERBATIM)
  add_dependencies(assay_record assay_cli)
endif()

if(ASSAY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
