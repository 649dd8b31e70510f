file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_mutants STATIC ${sources})
target_link_libraries(assay_mutants PUBLIC assay_harness)
