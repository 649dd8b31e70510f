# What runs in the subject's worker.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS training/*.cpp)
add_library(assay_e2e_training STATIC ${sources})
target_link_libraries(assay_e2e_training PUBLIC assay_execution PRIVATE fmt::fmt-header-only)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_e2e_suite STATIC ${sources})
target_link_libraries(assay_e2e_suite PUBLIC assay_harness)
