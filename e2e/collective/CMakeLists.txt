# What runs in the subject's worker, and the messages that reach it.
assay_add_part(assay_collective_probes probes)
target_link_libraries(assay_collective_probes PUBLIC assay_execution PRIVATE fmt::fmt-header-only)

assay_add_part(assay_collective_suite .)
target_link_libraries(assay_collective_suite PUBLIC assay_harness PRIVATE assay_collective_probes)

if(ASSAY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
