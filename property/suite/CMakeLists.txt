set(search_sources schedule.cpp search.cpp)
add_library(assay_search STATIC ${search_sources})
target_link_libraries(assay_search PUBLIC assay_generators)

assay_add_part(assay_property_suite . EXCEPT ${search_sources})
target_link_libraries(assay_property_suite PUBLIC assay_search assay_laws)
