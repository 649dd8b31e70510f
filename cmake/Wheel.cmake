# The install rules of a wheel's assay/_core. pyproject.toml adds the Python packages.
if(ASSAY_BUILD_OPS)
  message(FATAL_ERROR "A wheel links no libtorch, so it needs ASSAY_BUILD_OPS=OFF.")
endif()
include(cmake/Contents.cmake)

# The launcher, python/assay/__main__.py, names the Python.
assay_write_manifest("${staged}/installation.json")
install(TARGETS assay_cli assay_worker DESTINATION bin)

# A wheel cannot hold links, so each library is copied once, under the name that is asked for.
install(CODE "set(carried_libraries \"${carried_libraries}\")
  set(strip \"${CMAKE_STRIP}\")")
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:assay_cli>" RESOLVED_DEPENDENCIES_VAR libraries
    PRE_INCLUDE_REGEXES "${carried_libraries}" PRE_EXCLUDE_REGEXES ".")
  set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/assay")
  file(MAKE_DIRECTORY "${folder}")
  foreach(library ${libraries})
    get_filename_component(name "${library}" NAME)
    execute_process(COMMAND "${strip}" --strip-unneeded -o "${folder}/${name}" "${library}"
      COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
]])
