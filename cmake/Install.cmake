# The install rules. docs/installing.md shows the layout, and how libtorch and Python are found.
include(CMakePackageConfigHelpers)
include(cmake/Contents.cmake)

# ---- Programs and headers ----

install(TARGETS assay_cli EXPORT assay RUNTIME_DEPENDENCY_SET assay_carried DESTINATION bin)
install(TARGETS assay_worker RUNTIME_DEPENDENCY_SET assay_carried DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET assay_carried DESTINATION lib/assay
  PRE_INCLUDE_REGEXES "${carried_libraries}" PRE_EXCLUDE_REGEXES ".")

install(TARGETS assay_api EXPORT assay INCLUDES DESTINATION include)
install(DIRECTORY lib/api/include/assay "${ASSAY_GENERATED_DIR}/assay" DESTINATION include)

# ---- The libraries that link libtorch ----

# The folders of libtorch, and of the CUDA runtime and NCCL that the op library links.
function(assay_libtorch_folders result)
  set(folders "${torch_prefix}/lib")
  get_target_property(linked assay_ops LINK_LIBRARIES)
  list(FILTER linked INCLUDE REGEX "^/")
  foreach(library ${linked})
    cmake_path(GET library PARENT_PATH folder)
    list(APPEND folders "${folder}")
  endforeach()
  list(REMOVE_DUPLICATES folders)
  list(REMOVE_ITEM folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

set(libtorch_of_build "")
if(ASSAY_BUILD_OPS)
  # They look behind lib/assay/libtorch, a link that the user may make, then where the build did.
  assay_libtorch_folders(build_rpath)
  set(movable_rpath "")
  foreach(folder ${build_rpath})
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${torch_prefix}")
    list(APPEND movable_rpath "$ORIGIN/assay/libtorch/${folder}")
  endforeach()

  set(plugins assay_sim)
  if(TARGET assay_aten_peer)
    list(APPEND plugins assay_aten_peer)
  endif()
  set_target_properties(assay_ops ${plugins} PROPERTIES
    INSTALL_RPATH "${movable_rpath};${build_rpath}" INSTALL_RPATH_USE_LINK_PATH OFF)
  install(TARGETS assay_ops EXPORT assay DESTINATION lib)
  install(TARGETS ${plugins} DESTINATION lib)
  set(libtorch_of_build
    VERSION "${torch_version}" VERSION_FILE "${torch_version_file}" LIBTORCH "${torch_prefix}")
endif()

# ---- The manifest and Python ----

assay_write_manifest("${staged}/installation.json" PYTHON "${Python3_EXECUTABLE}" ${libtorch_of_build})
assay_install_python_package(reference/src/assay_reference python)
assay_install_python_package(python/assay package)
install(FILES cli/host.py DESTINATION ${shared}/python RENAME assay_host.py)

# Without its compiled part, msgpack runs under any version of Python.
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c "import msgpack; print(msgpack.__path__[0], end='')"
  OUTPUT_VARIABLE msgpack_folder
  ERROR_QUIET)
if(msgpack_folder)
  assay_install_python_package("${msgpack_folder}" python)
else()
  install(CODE [[message(FATAL_ERROR "The Python of this build has no msgpack to install.")]])
endif()

# ---- find_package and pkg-config ----

write_basic_package_version_file("${staged}/assayConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
install(EXPORT assay NAMESPACE assay:: FILE assayTargets.cmake DESTINATION lib/cmake/assay)
install(FILES cmake/package/assayConfig.cmake cmake/package/AssayCheck.cmake
  "${staged}/assayConfigVersion.cmake" DESTINATION lib/cmake/assay)

set(link_flags "")
if(ASSAY_BUILD_OPS)
  set(link_flags [[-L${libdir} -Wl,-rpath,${libdir} -lassay]])
  if(torch_libstdcxx)
    string(APPEND link_flags " \"-Wl,-rpath,${torch_prefix}/lib\" \"${torch_libstdcxx}\"")
  endif()
endif()
configure_file(cmake/package/assay.pc.in "${staged}/assay.pc" @ONLY)
install(FILES "${staged}/assay.pc" DESTINATION lib/pkgconfig)

# ---- Documents ----

install(FILES LICENSE README.md DESTINATION share/doc/assay)
install(DIRECTORY docs examples DESTINATION share/doc/assay
  REGEX "/examples/CMakeLists\\.txt$" EXCLUDE)
