if(NOT ASSAY_BUILD_TESTS)
  return()
endif()

function(assay_add_reference_test name)
  add_test(NAME reference.${name}
    COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  # pytest exits with 5 if it skipped every file, as it does in a Python without torch.
  set_tests_properties(reference.${name} PROPERTIES LABELS reference SKIP_RETURN_CODE 5)
endfunction()

assay_add_reference_test(core tests --ignore=tests/families)
# One process for all families, because importing torch takes longer than most of them.
assay_add_reference_test(families tests/families)
