# Linked first and under the driver's own names, the stubs take the place of NVIDIA's libraries.
foreach(stub cuda nvml)
  add_library(assay_stub_${stub} SHARED ${stub}.cpp)
  target_include_directories(assay_stub_${stub} SYSTEM PRIVATE ${cuda_includes})
  set_target_properties(assay_stub_${stub} PROPERTIES
    SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
set_target_properties(assay_stub_cuda PROPERTIES OUTPUT_NAME cuda)
set_target_properties(assay_stub_nvml PROPERTIES OUTPUT_NAME nvidia-ml)

assay_add_unit_tests(stub_driver assay_stub_cuda assay_stub_nvml assay_ops
  nlohmann_json::nlohmann_json SOURCES bookkeeping.cpp)
target_link_options(assay_stub_driver_tests PRIVATE LINKER:--no-as-needed)
