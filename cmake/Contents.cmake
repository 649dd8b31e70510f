# What both an installation and a wheel hold, beside their programs.

set(staged "${PROJECT_BINARY_DIR}/installed")

# A host has the C and C++ runtimes, but maybe not these.
set(carried_libraries "^lib(benchmark|fmt|pugixml|rapidcheck|simdjson)")
set_target_properties(assay_cli assay_worker PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/assay")

install(FILES "${staged}/installation.json" "${PROJECT_BINARY_DIR}/${shared}/catalogue.json"
  DESTINATION ${shared})
install(DIRECTORY cases DESTINATION ${shared}
  PATTERN suite EXCLUDE PATTERN CMakeLists.txt EXCLUDE PATTERN tests EXCLUDE
  PATTERN __pycache__ EXCLUDE)

function(assay_install_python_package folder destination)
  install(DIRECTORY "${folder}" DESTINATION ${shared}/${destination}
    FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
endfunction()

assay_install_python_package(perf/peers/assay_peer peers)
