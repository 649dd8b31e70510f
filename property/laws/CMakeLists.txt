file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_laws STATIC ${sources})
target_link_libraries(assay_laws PUBLIC assay_search)

if(ASSAY_BUILD_TESTS AND TARGET assay_ops)
  file(GLOB tests CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(law_tests ${tests})
  target_link_libraries(law_tests PRIVATE assay_laws GTest::gtest_main)
  target_compile_definitions(law_tests PRIVATE
    ASSAY_WORKER="$<TARGET_FILE:assay_worker>"
    ASSAY_LIBRARY="$<TARGET_FILE:assay_ops>"
    ASSAY_PYTHON="${Python3_EXECUTABLE}"
    ASSAY_REFERENCE="${PROJECT_SOURCE_DIR}/reference/src")
  add_dependencies(law_tests assay_worker assay_ops)

  add_test(NAME unit.laws COMMAND law_tests --gtest_filter=-Soak.*)
  set_tests_properties(unit.laws PROPERTIES LABELS unit)
  add_test(NAME property.soak COMMAND law_tests --gtest_filter=Soak.*)
  # AddressSanitizer would otherwise hold on to freed memory, which looks like a leak.
  set_tests_properties(property.soak PROPERTIES
    LABELS property
    ENVIRONMENT_MODIFICATION "ASAN_OPTIONS=path_list_append:quarantine_size_mb=0")
endif()
