assay_add_part(assay_laws .)
target_link_libraries(assay_laws PUBLIC assay_search)

if(ASSAY_BUILD_TESTS AND ASSAY_BUILD_OPS)
  assay_add_unit_tests(laws assay_laws FILTER -Soak.*)
  target_compile_definitions(assay_laws_tests PRIVATE
    ASSAY_WORKER="$<TARGET_FILE:assay_worker>"
    ASSAY_LIBRARY="$<TARGET_FILE:assay_ops>"
    ASSAY_PYTHON="${Python3_EXECUTABLE}"
    ASSAY_REFERENCE="${PROJECT_SOURCE_DIR}/reference/src")
  add_dependencies(assay_laws_tests assay_worker assay_ops)

  assay_add_test(property.soak property assay_laws_tests --gtest_filter=Soak.*)
  # AddressSanitizer would otherwise hold on to freed memory, which looks like a leak.
  set_tests_properties(property.soak PROPERTIES
    ENVIRONMENT_MODIFICATION "ASAN_OPTIONS=path_list_append:quarantine_size_mb=0")
endif()
