find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)

assay_add_part(assay_reports compare dashboard formats speed store)
target_link_libraries(assay_reports PUBLIC assay_harness PRIVATE pugixml::pugixml simdjson::simdjson)

add_subdirectory(dashboard)

# Snippets need neither Python nor a path, so the PyTorch expressions are compiled in.
file(GLOB tables CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/cases/pytorch/*.tsv")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
set(rows "")
foreach(table ${tables})
  file(READ "${table}" text)
  string(APPEND rows "${text}\n")
endforeach()
file(CONFIGURE OUTPUT "${ASSAY_GENERATED_DIR}/reports/pytorch_expressions.inc"
  CONTENT "R\"rows(@rows@)rows\"\n" @ONLY)

assay_add_unit_tests(reports assay_reports)
