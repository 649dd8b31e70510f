if(ASSAY_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

# Builds tests/*.cpp into one program, linked with the given libraries, as the test unit.<name>.
# One process runs them all, because libtorch takes a second to load.
function(assay_add_unit_tests name)
  if(ASSAY_BUILD_TESTS)
    file(GLOB sources CONFIGURE_DEPENDS tests/*.cpp)
    add_executable(assay_${name}_tests ${sources})
    target_link_libraries(assay_${name}_tests PRIVATE ${ARGN} GTest::gtest_main GTest::gmock)
    target_compile_definitions(assay_${name}_tests PRIVATE ASSAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_test(NAME unit.${name} COMMAND assay_${name}_tests --gtest_brief=1)
    set_tests_properties(unit.${name} PROPERTIES LABELS unit)
  endif()
endfunction()
