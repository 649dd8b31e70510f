find_package(rapidcheck REQUIRED)

assay_add_part(assay_generators aims draw generators)
target_link_libraries(assay_generators PUBLIC assay_harness PRIVATE rapidcheck)
assay_add_unit_tests(generator assay_generators)

add_subdirectory(laws)
add_subdirectory(planted)
add_subdirectory(suite)
