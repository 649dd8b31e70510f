cmake_minimum_required(VERSION 3.25)
project(assay VERSION 0.1.0 LANGUAGES C CXX)

option(ASSAY_BUILD_OPS "Build the op library, which needs libtorch" ON)
option(ASSAY_BUILD_TESTS "Build Assay's own tests" ${PROJECT_IS_TOP_LEVEL})
option(ASSAY_INSTALL "Make Assay's install rules" ${PROJECT_IS_TOP_LEVEL})
option(ASSAY_WHEEL "Build what the Python package carries; pyproject.toml sets this" OFF)
option(ASSAY_SYSTEM_LIBRARIES "Build a wheel with the system's C++ libraries, and fetch none" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
# Unoptimized, the suite is slow. The build type is left alone, as it may be another project's.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "-O2 -DNDEBUG ")
endif()

# These keep the names and folders that cli/installation.cpp expects. The empty generator
# expression stops a multi-configuration generator from adding a folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin$<0:>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib$<0:>")
set(CMAKE_DEBUG_POSTFIX "")

set(ASSAY_GENERATED_DIR "${PROJECT_BINARY_DIR}/generated")
# What lib/api/codegen and the tests that use it import.
set(ASSAY_CODEGEN_PATH "${PROJECT_SOURCE_DIR}/lib/api:${PROJECT_SOURCE_DIR}/reference/src")

include(cmake/Python.cmake)
include(cmake/Sources.cmake)
include(cmake/Testing.cmake)
if(ASSAY_WHEEL AND NOT ASSAY_SYSTEM_LIBRARIES)
  include(cmake/Libraries.cmake)
endif()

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
# A check spends next to no time in these, and no benchmark times them.
assay_optimize_lightly(assay_cli assay_reports assay_perf assay_planted assay_e2e_suite
  assay_runtime_suite assay_runtime_probes assay_collective_suite assay_collective_probes)
if(ASSAY_BUILD_TESTS)
  add_subdirectory(cmake/tests)
  add_subdirectory(examples)
  add_subdirectory(python)
endif()

include(cmake/Interface.cmake)
include(cmake/Layout.cmake)
if(ASSAY_WHEEL)
  include(cmake/Wheel.cmake)
  include(cmake/Licences.cmake)
elseif(ASSAY_INSTALL)
  include(cmake/Install.cmake)
  include(cmake/Licences.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Archives.cmake)
  endif()
endif()
