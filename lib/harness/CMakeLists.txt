find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# Headers only. The name of its CMake package changes between releases.
find_path(ASSAY_MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)

assay_generate(signatures harness/signatures.cpp)

# What a subject's worker needs. It compiles fmt in, because libfmt.so would bring the system's
# libstdc++ into the worker (see cli/CMakeLists.txt). That doubles the compile time of a file, so
# the rest does not.
file(GLOB worker_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" execution/*.cpp)
list(APPEND worker_sources array.cpp array_json.cpp case.cpp case_json.cpp channel.cpp device.cpp
  dtype.cpp field.cpp interrupt.cpp layout.cpp message_pack.cpp outcome.cpp random_fill.cpp
  repeated_tensors.cpp signature.cpp subject_options.cpp)
add_library(assay_execution STATIC ${worker_sources} "${ASSAY_GENERATED_DIR}/harness/signatures.cpp")
target_include_directories(assay_execution PUBLIC "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_SOURCE_DIR}")
target_link_libraries(assay_execution
  PUBLIC assay_api nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
  PRIVATE fmt::fmt-header-only)
target_include_directories(assay_execution SYSTEM PRIVATE "${ASSAY_MSGPACK_INCLUDE_DIR}")
set_property(SOURCE message_pack.cpp PROPERTY COMPILE_DEFINITIONS MSGPACK_NO_BOOST)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources ${worker_sources})
add_library(assay_harness STATIC ${sources})
target_link_libraries(assay_harness PUBLIC assay_execution fmt::fmt Threads::Threads PRIVATE ZLIB::ZLIB)

assay_add_unit_tests(harness assay_harness)
