find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp generators/*.cpp)
add_library(assay_generators STATIC ${sources})
target_link_libraries(assay_generators PUBLIC assay_harness PRIVATE rapidcheck)

add_subdirectory(mutants)
add_subdirectory(suite)

if(ASSAY_BUILD_TESTS)
  file(GLOB tests CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(generator_tests ${tests})
  target_link_libraries(generator_tests PRIVATE assay_generators GTest::gtest_main)
  add_test(NAME unit.generators COMMAND generator_tests)
  set_tests_properties(unit.generators PROPERTIES LABELS unit)
endif()
