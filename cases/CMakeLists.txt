file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_cases STATIC ${sources})
target_link_libraries(assay_cases PUBLIC assay_harness)

assay_add_unit_tests(cases assay_cases assay_property_suite)
