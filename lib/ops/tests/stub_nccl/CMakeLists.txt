# Linked first, the stub's functions take the place of NCCL's, over the stubs of ../stub_driver.
add_library(assay_stub_nccl SHARED nccl.cpp)
target_include_directories(assay_stub_nccl SYSTEM PRIVATE ${cuda_includes})
target_link_libraries(assay_stub_nccl PRIVATE assay_stub_cuda)
set_target_properties(assay_stub_nccl PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

assay_add_unit_tests(stub_nccl assay_stub_nccl assay_stub_cuda assay_stub_nvml assay_ops
  SOURCES conduct.cpp)
target_link_options(assay_stub_nccl_tests PRIVATE LINKER:--no-as-needed)
