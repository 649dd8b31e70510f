find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(assay_reports STATIC ${sources})
target_link_libraries(assay_reports PUBLIC assay_harness PRIVATE pugixml::pugixml simdjson::simdjson)

add_subdirectory(dashboard)
