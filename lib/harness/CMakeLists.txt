find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

assay_generate(signatures harness/signatures.cpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp execution/*.cpp)
add_library(assay_harness STATIC ${sources} "${ASSAY_GENERATED_DIR}/harness/signatures.cpp")
target_include_directories(assay_harness PUBLIC "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_SOURCE_DIR}")
# libfmt.so would bring the system's libstdc++ into the worker: see cli/CMakeLists.txt.
target_link_libraries(assay_harness PUBLIC
  assay_api fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

assay_add_unit_tests(harness assay_harness)
