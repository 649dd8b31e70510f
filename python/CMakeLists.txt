# .ci/wheel runs the other tests in tests/, on an installed wheel with every framework.
file(GLOB scripts CONFIGURE_DEPENDS tests/formulas/test_*.py)
set(topics "")
foreach(script ${scripts})
  string(REGEX REPLACE ".*/test_([a-z]*).*.py$" "\\1" topic "${script}")
  list(APPEND topics ${topic})
  list(APPEND scripts_of_${topic} "${script}")
endforeach()
list(REMOVE_DUPLICATES topics)
foreach(topic ${topics})
  assay_add_pytest(formulas.${topic} formulas ${scripts_of_${topic}})
  # They are long, and would otherwise start last.
  set_tests_properties(formulas.${topic} PROPERTIES COST 100 ENVIRONMENT_MODIFICATION
    "PYTHONPATH=path_list_append:${CMAKE_CURRENT_SOURCE_DIR};ASSAY_PROGRAM=set:$<TARGET_FILE:assay_cli>")
endforeach()
