# Compiles the examples strictly. Each folder is also a project of its own, which cmake/tests builds
# and runs against an installed or a fetched Assay.
add_subdirectory(subject)

add_library(assay_mlp_examples OBJECT mlp/train.c mlp/train.cpp)
target_link_libraries(assay_mlp_examples PRIVATE assay::headers)
target_compile_options(assay_mlp_examples PRIVATE -O0 -pedantic-errors)
set_target_properties(assay_mlp_examples PROPERTIES
  C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
