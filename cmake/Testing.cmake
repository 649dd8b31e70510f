if(ASSAY_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

function(assay_add_test name labels)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}")
endfunction()

# Builds the program assay_<name>_tests from SOURCES (by default tests/*.cpp) and the libraries
# given, as the test unit.<name>. One process runs them all: libtorch takes a second to load.
function(assay_add_unit_tests name)
  if(NOT ASSAY_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILTER" "SOURCES")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS tests/*.cpp)
  endif()
  if(NOT arg_FILTER)
    set(arg_FILTER *)
  endif()
  set(target assay_${name}_tests)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS} GTest::gtest_main GTest::gmock)
  target_compile_definitions(${target} PRIVATE ASSAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimizing tests takes longer than running them.
  target_compile_options(${target} PRIVATE -O0)
  assay_add_test(unit.${name} unit ${target} --gtest_brief=1 --gtest_filter=${arg_FILTER})
endfunction()

# Runs pytest with the arguments given. The tests learn about the build from their environment.
function(assay_add_pytest name labels)
  assay_add_test(${name} "${labels}" Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${ARGN})
  # pytest exits with 5 if it skipped every file.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5 ENVIRONMENT
    "ASSAY_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${ASSAY_CODEGEN_PATH}")
endfunction()

# Runs `assay check` on CUDA with the arguments given, as gpu.<name>. Without a GPU it is skipped.
function(assay_add_gpu_test name)
  assay_add_test(gpu.${name} gpu assay_cli check --device cuda --jobs 1
    --out "${PROJECT_BINARY_DIR}/test-results/gpu.${name}" ${ARGN})
  set_tests_properties(gpu.${name} PROPERTIES
    RESOURCE_LOCK gpu SKIP_REGULAR_EXPRESSION "cannot use cuda: .*there is no CUDA device")
endfunction()
