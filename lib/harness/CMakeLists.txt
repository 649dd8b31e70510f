find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# Headers only. The name of its CMake package changes between releases.
find_path(ASSAY_MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)

# What a subject's worker needs. It compiles fmt in, because libfmt.so would bring the system's
# libstdc++ into the worker (see cli/CMakeLists.txt). That doubles the compile time of a file, so
# the rest does not.
set(shared_with_worker catalogue/catalogue_file.cpp catalogue/signature.cpp
  case/case.cpp case/case_json.cpp case/repeated_tensors.cpp
  judge/outcome.cpp process/channel.cpp process/interrupt.cpp
  process/subject_options.cpp support/field.cpp support/message_pack.cpp)
assay_add_part(assay_execution c_worker tensor)
target_sources(assay_execution PRIVATE ${shared_with_worker})
set_property(SOURCE ${shared_with_worker} PROPERTY UNITY_GROUP tensor)
target_include_directories(assay_execution PUBLIC "${PROJECT_SOURCE_DIR}/lib" "${PROJECT_SOURCE_DIR}")
target_link_libraries(assay_execution
  PUBLIC assay_api nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
  PRIVATE fmt::fmt-header-only)
target_include_directories(assay_execution SYSTEM PRIVATE "${ASSAY_MSGPACK_INCLUDE_DIR}")
target_compile_definitions(assay_execution PRIVATE MSGPACK_NO_BOOST)

assay_add_part(assay_harness case judge process run support EXCEPT ${shared_with_worker})
target_link_libraries(assay_harness PUBLIC assay_execution fmt::fmt Threads::Threads PRIVATE ZLIB::ZLIB)

assay_add_unit_tests(harness assay_harness)
