# What runs in the subject's worker.
assay_add_part(assay_runtime_probes probes)
target_link_libraries(assay_runtime_probes PUBLIC assay_execution PRIVATE fmt::fmt-header-only)

assay_add_part(assay_runtime_suite .)
target_link_libraries(assay_runtime_suite PUBLIC assay_harness)

if(NOT ASSAY_BUILD_TESTS OR NOT ASSAY_BUILD_OPS)
  return()
endif()
assay_add_unit_tests(runtime assay_runtime_probes assay_ops)

assay_add_gpu_test(runtime --suite runtime)
assay_add_gpu_test(golden --suite golden)
assay_add_gpu_test(property --suite property)
foreach(backend math flash efficient cudnn)
  assay_add_gpu_test(attention.${backend}
    --suite golden,property,runtime --op scaled_dot_product_attention,cuda_attention
    --attention ${backend})
endforeach()
