cmake_minimum_required(VERSION 3.25)
project(assay VERSION 0.1.0 LANGUAGES C CXX)

option(ASSAY_BUILD_OPS "Build the op library, which needs libtorch" ON)
option(ASSAY_BUILD_TESTS "Build Assay's own tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(cmake/Python.cmake)
include(cmake/Generate.cmake)

include(cmake/Testing.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_subdirectory(lib/api)
if(ASSAY_BUILD_OPS)
  include(cmake/Torch.cmake)
  add_subdirectory(lib/ops)
  add_subdirectory(lib/sim)
endif()
foreach(part lib/harness reference reports property cases e2e perf cli)
  add_subdirectory(${part})
endforeach()

include(cmake/Install.cmake)
