# Compiling is the test.
add_library(assay_c99_header OBJECT c99_header.c)
target_link_libraries(assay_c99_header PRIVATE assay_api)
target_compile_options(assay_c99_header PRIVATE -pedantic-errors -Wstrict-prototypes -Werror)
set_target_properties(assay_c99_header PROPERTIES
  C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)

assay_add_unit_tests(api assay_api SOURCES dynamic_api.cpp)
assay_add_pytest(unit.recorded unit "${CMAKE_CURRENT_SOURCE_DIR}/test_recorded.py")

if(ASSAY_BUILD_OPS)
  # These call the linked library, in the same program as a file that calls an installed table.
  target_sources(assay_api_tests PRIVATE functions.cpp host.cpp operators.cpp)
  target_link_libraries(assay_api_tests PRIVATE assay_ops)

  set(check "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/check_library.py")
  add_test(NAME unit.exports
    COMMAND ${check} exports "${CMAKE_NM}" $<TARGET_FILE:assay_ops>)
  add_test(NAME unit.runtime_coverage
    COMMAND ${check} runtime-coverage $<TARGET_FILE:assay_ops_tests>)
  set_tests_properties(unit.exports unit.runtime_coverage PROPERTIES
    LABELS unit ENVIRONMENT "PYTHONPATH=${ASSAY_CODEGEN_PATH}")
endif()
