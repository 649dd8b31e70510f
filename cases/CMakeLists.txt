# The subject's worker reads checkpoints with this, so it compiles fmt in (see lib/harness).
add_library(assay_safetensors_index STATIC suite/safetensors_index.cpp)
target_link_libraries(assay_safetensors_index PUBLIC assay_execution PRIVATE fmt::fmt-header-only)

assay_add_part(assay_cases suite EXCEPT suite/safetensors_index.cpp)
target_link_libraries(assay_cases PUBLIC assay_harness PRIVATE assay_safetensors_index)

assay_add_unit_tests(cases assay_cases assay_property_suite)
