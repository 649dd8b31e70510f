find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp generators/*.cpp)
add_library(assay_generators STATIC ${sources})
target_link_libraries(assay_generators PUBLIC assay_harness PRIVATE rapidcheck)
assay_add_unit_tests(generator assay_generators)

add_subdirectory(collective)
add_subdirectory(laws)
add_subdirectory(mutants)
add_subdirectory(runtime)
add_subdirectory(suite)
