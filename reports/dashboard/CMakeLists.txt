# The page is compiled into the program, so an installation needs no files for it.
file(GLOB page_files CONFIGURE_DEPENDS page/*)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${page_files}"
    "-DOUTPUT=${embedded}" -P "${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake"
  DEPENDS ${page_files} Embed.cmake
  VERBATIM)
add_library(assay_dashboard_page STATIC "${embedded}")
target_include_directories(assay_dashboard_page PRIVATE "${PROJECT_SOURCE_DIR}")

target_link_libraries(assay_reports PRIVATE assay_dashboard_page)

if(ASSAY_BUILD_TESTS AND ASSAY_BUILD_OPS)
  foreach(topic site browser)
    assay_add_pytest(dashboard.${topic} cli "${CMAKE_CURRENT_SOURCE_DIR}/tests/test_${topic}.py")
    set_tests_properties(dashboard.${topic} PROPERTIES
      ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/cli/tests")
  endforeach()
endif()
