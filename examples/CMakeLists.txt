# Compiles the examples strictly. Each folder of C or C++ is also a project of its own, which
# cmake/tests builds and runs against an installed or a fetched Assay.
add_subdirectory(subject)

add_library(assay_mlp_examples OBJECT mlp/train.c mlp/train.cpp)
target_link_libraries(assay_mlp_examples PRIVATE assay::headers)
target_compile_options(assay_mlp_examples PRIVATE -O0 -pedantic-errors)
set_target_properties(assay_mlp_examples PROPERTIES
  C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)

# Natively, or not at all: .ci/wheel runs these under Triton's interpreter.
assay_add_pytest(gpu.kernels gpu "${CMAKE_CURRENT_SOURCE_DIR}/kernels")
set(kernels_environment
  TRITON_INTERPRET=set:0
  "ASSAY_PROGRAM=set:$<TARGET_FILE:assay_cli>"
  "PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/python")
set_tests_properties(gpu.kernels PROPERTIES
  RESOURCE_LOCK gpu ENVIRONMENT_MODIFICATION "${kernels_environment}")
