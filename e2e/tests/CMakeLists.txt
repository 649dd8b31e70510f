assay_add_unit_tests(e2e assay_e2e_suite assay_e2e_training assay_models assay_ops
  SOURCES planting.cpp trainer.cpp verdicts.cpp)

add_executable(assay_evaluate_checkpoint evaluate_checkpoint.cpp)
target_link_libraries(assay_evaluate_checkpoint PRIVATE assay_e2e_training assay_models assay_ops)

set(results "${PROJECT_BINARY_DIR}/test-results")
foreach(device cpu sim)
  assay_add_test(e2e.${device} e2e assay_cli check --suite e2e --device ${device} --jobs 1
    --out "${results}/e2e.${device}")
endforeach()
assay_add_gpu_test(e2e --suite e2e)

foreach(topic checkpoint suite)
  assay_add_pytest(e2e.${topic} e2e "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(e2e.${topic} PROPERTIES
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/cli/tests")
endforeach()
set_tests_properties(e2e.suite PROPERTIES LABELS "e2e;mutate")
