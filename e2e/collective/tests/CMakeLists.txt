if(NOT ASSAY_BUILD_OPS)
  return()
endif()

add_library(unreliable_rank_subject MODULE unreliable_rank.cpp)
target_include_directories(unreliable_rank_subject PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(unreliable_rank_subject PRIVATE assay_ops)
set_target_properties(unreliable_rank_subject PROPERTIES PREFIX "" OUTPUT_NAME unreliable_rank
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/subjects")

foreach(topic ranks torchrun)
  assay_add_pytest(collective.${topic} collective "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(collective.${topic} PROPERTIES
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/cli/tests")
endforeach()
set_tests_properties(collective.torchrun PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED.*no torchrun")

assay_add_test(collective.nccl "collective;gpu" assay_cli check --suite collective --device cuda
  --jobs 1 --out "${PROJECT_BINARY_DIR}/test-results/collective.nccl")
set_tests_properties(collective.nccl PROPERTIES SKIP_REGULAR_EXPRESSION "there is no CUDA device")
