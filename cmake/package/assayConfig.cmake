# find_package(assay) gives these:
#
#   assay::assay       the op library with its headers; not in a build of the harness alone
#   assay::headers     the C and C++ headers
#   assay::cli         the program `assay`
#   assay_add_check()  adds the suite to ctest
cmake_policy(VERSION 3.20...3.25)

# Without libtorch, the linker would only list the thousand symbols that it misses.
function(assay_look_for_libtorch)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  set(link "${prefix}/lib/assay/libtorch")
  file(READ "${prefix}/share/assay/installation.json" manifest)
  string(JSON version GET "${manifest}" libtorch version)
  string(JSON folder_of_build GET "${manifest}" libtorch folder)
  string(REPLACE ":" ";" folders "$ENV{LD_LIBRARY_PATH}")
  list(APPEND folders "${link}/lib")
  if(folder_of_build)
    list(APPEND folders "${folder_of_build}/lib")
  endif()

  foreach(folder ${folders})
    if(EXISTS "${folder}/libtorch_cpu.so")
      # A conda prefix has a libstdc++ of its own, which must come before the system's.
      if(EXISTS "${folder}/libstdc++.so.6")
        target_link_libraries(assay::assay INTERFACE "${folder}/libstdc++.so.6")
      endif()
      return()
    endif()
  endforeach()
  if(NOT assay_FIND_QUIETLY)
    message(WARNING "assay::assay cannot be linked until it finds libtorch ${version}. Point it "
      "to a wheel's torch folder, an unpacked zip or a conda prefix:\n  ln -s FOLDER \"${link}\"\n")
  endif()
endfunction()

if(NOT TARGET assay::cli)
  include("${CMAKE_CURRENT_LIST_DIR}/assayTargets.cmake")
  if(TARGET assay::assay)
    assay_look_for_libtorch()
  endif()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/AssayCheck.cmake")
