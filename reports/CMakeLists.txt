find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)

assay_add_part(assay_reports compare dashboard formats speed store)
target_link_libraries(assay_reports PUBLIC assay_harness PRIVATE pugixml::pugixml simdjson::simdjson)

add_subdirectory(dashboard)

assay_add_unit_tests(reports assay_reports)
