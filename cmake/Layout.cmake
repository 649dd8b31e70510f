# cli/installation.cpp finds Assay's parts relative to the program, so the layout is fixed rather
# than taken from GNUInstallDirs. This gives the build folder that layout, through links.
set(shared share/assay)

# Writes the file that tells `assay` about the build: its PYTHON, and the VERSION of its libtorch,
# which VERSION_FILE states in the folder LIBTORCH. What is left out is empty.
function(assay_write_manifest path)
  set(keys PYTHON VERSION VERSION_FILE LIBTORCH)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "${keys}" "")
  foreach(key ${keys})
    string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" ${key} "${arg_${key}}")
  endforeach()
  file(CONFIGURE OUTPUT "${path}" @ONLY CONTENT [[
{
  "format": 1,
  "python": "@PYTHON@",
  "libtorch": {"version": "@VERSION@", "version_file": "@VERSION_FILE@", "folder": "@LIBTORCH@"}
}
]])
endfunction()

set(shared_in_build "${PROJECT_BINARY_DIR}/${shared}")
assay_write_manifest("${shared_in_build}/installation.json" PYTHON "${Python3_EXECUTABLE}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/cases" "${shared_in_build}/cases" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python" "${shared_in_build}/package" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/perf/peers" "${shared_in_build}/peers" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/reference/src" "${shared_in_build}/python" SYMBOLIC)
