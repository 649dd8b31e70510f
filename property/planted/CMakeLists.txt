assay_add_part(assay_planted .)
target_link_libraries(assay_planted PUBLIC assay_harness)
