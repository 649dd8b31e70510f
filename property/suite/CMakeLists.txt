set(search_sources schedule.cpp search.cpp)
add_library(assay_search STATIC ${search_sources})
target_link_libraries(assay_search PUBLIC assay_generators)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources ${search_sources})
add_library(assay_property_suite STATIC ${sources})
target_link_libraries(assay_property_suite PUBLIC assay_search assay_laws)
