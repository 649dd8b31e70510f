assay_add_unit_tests(nightly assay_harness SOURCES tests/nightly/rulings.cpp nightly/rulings.cpp)
if(NOT TARGET assay_sim)
  return()
endif()

foreach(topic nightly bundle)
  assay_add_test(cli.${topic} "cli;nightly" Python3::Interpreter -B -m pytest -q -rs
    -p no:cacheprovider "${CMAKE_CURRENT_LIST_DIR}/test_${topic}.py")
  # pytest exits with 5 if it skipped the whole file.
  set_tests_properties(cli.${topic} PROPERTIES SKIP_RETURN_CODE 5 ENVIRONMENT
    "ASSAY_BUILD_DIR=${PROJECT_BINARY_DIR};ASSAY_CPACK=${CMAKE_CPACK_COMMAND}")
endforeach()
