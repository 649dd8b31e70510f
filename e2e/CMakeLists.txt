# Layers, optimizers and models. They need no harness and link no op library: a program gives them
# one with assay::install_api.
assay_add_part(assay_models nn models)
target_include_directories(assay_models PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_definitions(assay_models PUBLIC ASSAY_DYNAMIC_API)
target_link_libraries(assay_models PUBLIC assay_api)

# What runs in the subject's worker. The driver uses its tables, and its reader of checkpoints.
assay_add_part(assay_e2e_training worker)
target_link_libraries(assay_e2e_training
  PUBLIC assay_execution
  PRIVATE assay_models assay_execution fmt::fmt-header-only)

assay_add_part(assay_e2e_suite judge)
target_link_libraries(assay_e2e_suite
  PUBLIC assay_harness
  PRIVATE assay_cases assay_e2e_training assay_models)

add_subdirectory(collective)
add_subdirectory(runtime)

if(ASSAY_BUILD_TESTS AND ASSAY_BUILD_OPS)
  add_subdirectory(tests)
endif()
