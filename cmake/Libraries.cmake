# Fetches the C++ libraries from conda-forge into the build folder, and hides the system's.

set(fetched_libraries "${PROJECT_BINARY_DIR}/libraries")
set(pins "${PROJECT_SOURCE_DIR}/cmake/requirements/libraries.txt")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${pins}")

file(SHA256 "${pins}" pins_hash)
set(stamp "${fetched_libraries}/fetched-${pins_hash}")
if(NOT EXISTS "${stamp}")
  message(STATUS "Fetching the C++ libraries from conda-forge")
  file(REMOVE_RECURSE "${fetched_libraries}")
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/fetch_libraries.py"
      "${pins}" "${fetched_libraries}"
    RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "Could not fetch the C++ libraries, which takes py-rattler and access to "
      "conda-forge. To use the system's instead, set ASSAY_SYSTEM_LIBRARIES=ON. With pip, add\n"
      "  -Ccmake.define.ASSAY_SYSTEM_LIBRARIES=ON\n")
  endif()
  file(TOUCH "${stamp}")
endif()

set(CMAKE_PREFIX_PATH "${fetched_libraries}")
set(CMAKE_FIND_ROOT_PATH "${fetched_libraries}")
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ZLIB_USE_STATIC_LIBS ON)
