assay_add_unit_tests(nightly assay_harness SOURCES tests/nightly/stage_results.cpp nightly/stage_results.cpp)
if(NOT TARGET assay_sim)
  return()
endif()

foreach(topic nightly bundle)
  assay_add_pytest(cli.${topic} "cli;nightly" "${CMAKE_CURRENT_LIST_DIR}/test_${topic}.py")
  set_tests_properties(cli.${topic} PROPERTIES ENVIRONMENT
    "ASSAY_BUILD_DIR=${PROJECT_BINARY_DIR};ASSAY_CPACK=${CMAKE_CPACK_COMMAND}")
endforeach()
