assay_generate(c_header assay/assay.h)
assay_generate(api_table assay/api.hpp)
set(generated assay/assay.h assay/api.hpp)
foreach(file functions.hpp linked_api.hpp detail/result_names.inc detail/tensor_methods.inc)
  assay_generate(cpp_header assay/${file})
  list(APPEND generated assay/${file})
endforeach()
list(TRANSFORM generated PREPEND "${ASSAY_GENERATED_DIR}/")

add_library(assay_api INTERFACE ${generated})
target_include_directories(assay_api INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${ASSAY_GENERATED_DIR}>")
# A project in plain C knows no C++ compiler, and CMake would refuse to ask for the feature there.
target_compile_features(assay_api INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)

if(PROJECT_IS_TOP_LEVEL)
  # ./run record
  add_custom_target(assay_record
    COMMAND Python3::Interpreter -B -m codegen.op_reference "${PROJECT_SOURCE_DIR}/docs/ops.md"
    COMMAND Python3::Interpreter -B -m codegen.released "${PROJECT_BINARY_DIR}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    VERBATIM)
  add_dependencies(assay_record assay_cli)
endif()

if(ASSAY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
