find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp generators/*.cpp)
add_library(assay_generators STATIC ${sources})
target_link_libraries(assay_generators PUBLIC assay_harness PRIVATE rapidcheck)

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/suite/CMakeLists.txt")
  add_subdirectory(suite)
endif()
