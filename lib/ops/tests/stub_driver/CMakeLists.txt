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
  nlohmann_json::nlohmann_json SOURCES bookkeeping.cpp launches.cpp)
target_include_directories(assay_stub_driver_tests SYSTEM PRIVATE ${cuda_includes})
target_link_options(assay_stub_driver_tests PRIVATE LINKER:--no-as-needed)

# A preloaded library would come before AddressSanitizer's.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  assay_add_pytest(cli.cuda_paths cli "${CMAKE_CURRENT_SOURCE_DIR}/test_cuda_paths.py")
  set_tests_properties(cli.cuda_paths PROPERTIES
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/cli/tests")
endif()
