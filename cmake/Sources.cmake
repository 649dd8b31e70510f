# Adds the .cpp files of these folders to a target, except those named after EXCEPT.
#
# A folder is compiled as one unit. Alone, a file spends most of its time on the headers and
# templates that its neighbours need too. So file-local names must differ within a folder.
function(assay_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  foreach(folder ${arg_UNPARSED_ARGUMENTS})
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${folder}/*.cpp)
    list(TRANSFORM sources REPLACE "^\\./" "")
    list(REMOVE_ITEM sources ${arg_EXCEPT})
    target_sources(${target} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${folder} unit)
    set_property(SOURCE ${sources} PROPERTY UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# A static library of some folders, as for assay_add_folders.
function(assay_add_part target)
  add_library(${target} STATIC)
  assay_add_folders(${target} ${ARGN})
endfunction()

# Compiles these targets at -O1 where the build is optimized further, as it takes less time.
function(assay_optimize_lightly)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" MATCHES "-O[23]")
    set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -O1)
  endif()
endfunction()
