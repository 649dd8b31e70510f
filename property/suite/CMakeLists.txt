file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_property_suite STATIC ${sources})
target_link_libraries(assay_property_suite PUBLIC assay_generators)
