# The install rules, and the bundle that CPack makes of them. cli/installation.cpp finds the parts
# by this layout, so it is fixed rather than taken from GNUInstallDirs.
set(shared share/assay)

# Writes the file that tells `assay` its default Python, and which torch that must have.
function(assay_write_manifest path python torch)
  string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" python "${python}")
  file(CONFIGURE OUTPUT "${path}" @ONLY
    CONTENT [[{"format": 1, "python": "@python@", "torch": "@torch@"}
]])
endfunction()

# A build folder has the same layout, through links.
assay_write_manifest("${PROJECT_BINARY_DIR}/${shared}/installation.json" "${Python3_EXECUTABLE}" "")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/cases" "${PROJECT_BINARY_DIR}/${shared}/cases" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/reference/src" "${PROJECT_BINARY_DIR}/${shared}/python" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/perf/peers" "${PROJECT_BINARY_DIR}/${shared}/peers" SYMBOLIC)

# ---- Programs and libraries ----

set_target_properties(assay_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/assay")
install(TARGETS assay_cli RUNTIME_DEPENDENCY_SET carried DESTINATION bin)
install(TARGETS assay_worker DESTINATION bin)
# A host has the C and C++ runtimes, but maybe not these.
install(RUNTIME_DEPENDENCY_SET carried
  PRE_INCLUDE_REGEXES "^libbenchmark" "^libfmt" "^libpugixml" "^libsimdjson" PRE_EXCLUDE_REGEXES "." DESTINATION lib/assay)

set(torch_version "")
foreach(library assay_ops assay_sim assay_aten_peer)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
    install(TARGETS ${library} DESTINATION lib)
  endif()
endforeach()
if(ASSAY_BUILD_OPS)
  # Only a wheel's version names its variant, such as +cu130.
  set(version_file "${torch_prefix}/version.py")
  if(NOT EXISTS "${version_file}")
    set(version_file "${torch_prefix}/include/torch/headeronly/version.h")
  endif()
  file(READ "${version_file}" version_text)
  if(NOT version_text MATCHES "(__version__ =|define TORCH_VERSION )[^'\"]*['\"]([^'\"]+)")
    message(FATAL_ERROR "Expected libtorch's version in ${version_file}.")
  endif()
  set(torch_version "${CMAKE_MATCH_2}")
endif()

install(DIRECTORY lib/api/include/assay "${ASSAY_GENERATED_DIR}/assay" DESTINATION include)

# ---- Cases and Python ----

assay_write_manifest("${PROJECT_BINARY_DIR}/installed/installation.json" python3 "${torch_version}")
install(FILES "${PROJECT_BINARY_DIR}/installed/installation.json" DESTINATION ${shared})
install(DIRECTORY cases DESTINATION ${shared}
  PATTERN "*.[ch]pp" EXCLUDE PATTERN CMakeLists.txt EXCLUDE PATTERN tests EXCLUDE
  PATTERN __pycache__ EXCLUDE)

function(assay_install_python_package folder)
  install(DIRECTORY "${folder}" DESTINATION ${shared}/python
    FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
endfunction()

assay_install_python_package(reference/src/assay_reference)
install(FILES cli/host.py DESTINATION ${shared}/python RENAME assay_host.py)

# Without its compiled part, msgpack runs under any version of Python.
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c "import msgpack; print(msgpack.__path__[0], end='')"
  OUTPUT_VARIABLE msgpack_folder
  ERROR_QUIET)
if(msgpack_folder)
  assay_install_python_package("${msgpack_folder}")
else()
  install(CODE [[message(FATAL_ERROR "The Python of this build has no msgpack to install.")]])
endif()

# ---- Documents, and the licences of what is carried or compiled in ----

install(FILES LICENSE README.md DESTINATION share/doc/assay)
install(DIRECTORY docs DESTINATION share/doc/assay)

function(assay_install_licence name)
  string(TOUPPER "ASSAY_LICENCE_${name}" licence)
  find_file(${licence} NAMES copyright COPYING LICENSE LICENSE.md LICENSE.MIT LICENSE.rst
    PATHS ${ARGN} "/usr/share/licenses/${name}" NO_DEFAULT_PATH DOC "The licence of ${name}")
  if(${licence})
    install(FILES "${${licence}}" DESTINATION share/doc/assay/licences RENAME ${name}.txt)
  else()
    install(CODE "message(FATAL_ERROR \"Found no licence of ${name}. Set ${licence} to its file.\")")
  endif()
endfunction()

assay_install_licence(benchmark /usr/share/doc/libbenchmark-dev)
assay_install_licence(chart_js /usr/share/doc/libjs-chart.js)
assay_install_licence(cli11 /usr/share/doc/libcli11-dev)
assay_install_licence(fmt /usr/share/doc/libfmt-dev)
assay_install_licence(nlohmann_json /usr/share/doc/nlohmann-json3-dev)
assay_install_licence(pugixml /usr/share/doc/libpugixml-dev)
assay_install_licence(rapidcheck /usr/share/doc/librapidcheck-dev)
assay_install_licence(simdjson /usr/share/doc/libsimdjson-dev)
file(GLOB msgpack_metadata "${msgpack_folder}-*.dist-info" "${msgpack_folder}-*.dist-info/licenses")
assay_install_licence(msgpack ${msgpack_metadata} /usr/share/doc/python3-msgpack)
if(ASSAY_BUILD_OPS)
  assay_install_licence(gloo /usr/share/doc/libgloo-dev)
endif()

# ---- The bundle ----

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_FILE_NAME assay-bundle)
  set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
  set(CPACK_POST_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/BundleSize.cmake")
  # A GPU host takes 64 MiB, which must also hold whatever else a job brings.
  math(EXPR CPACK_ASSAY_MOST_BYTES "48 * 1024 * 1024")
  include(CPack)
endif()
