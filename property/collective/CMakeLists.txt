# What runs in the subject's worker, and the messages that reach it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS probes/*.cpp)
add_library(assay_collective_probes STATIC ${sources})
target_link_libraries(assay_collective_probes PUBLIC assay_execution PRIVATE fmt::fmt-header-only)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_collective_suite STATIC ${sources})
target_link_libraries(assay_collective_suite PUBLIC assay_harness PRIVATE assay_collective_probes)

if(ASSAY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
