# A project that fetches Assay, and has ctest judge its own library:
#
#   cmake -S . -B build -DASSAY_GIT_URL=URL && cmake --build build -j 8 && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(judged_library LANGUAGES C)

set(ASSAY_GIT_URL "${PROJECT_SOURCE_DIR}/../.." CACHE STRING "Assay's git repository")
set(ASSAY_GIT_TAG HEAD CACHE STRING "The commit of Assay to use")

# The library to judge: here, the example next door.
add_subdirectory(../subject subject)

include(FetchContent)
FetchContent_Declare(assay GIT_REPOSITORY "${ASSAY_GIT_URL}" GIT_TAG "${ASSAY_GIT_TAG}")
set(ASSAY_BUILD_OPS OFF) # The harness alone needs no libtorch.
FetchContent_MakeAvailable(assay)

enable_testing()
assay_add_check(NAME tiny_tensor.check SUBJECT tiny_tensor PREFIX tiny_ KNOWN known.json)
