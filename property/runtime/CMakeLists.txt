# What runs in the subject's worker.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS probes/*.cpp)
add_library(assay_runtime_probes STATIC ${sources})
target_link_libraries(assay_runtime_probes PUBLIC assay_execution PRIVATE fmt::fmt-header-only)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_runtime_suite STATIC ${sources})
target_link_libraries(assay_runtime_suite PUBLIC assay_harness)
