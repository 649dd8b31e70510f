assay_add_unit_tests(sim assay_ops Assay::torch ${CMAKE_DL_LIBS} SOURCES device.cpp workarounds.cpp)
target_include_directories(assay_sim_tests PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_compile_definitions(assay_sim_tests PRIVATE ASSAY_SIM_LIBRARY="$<TARGET_FILE:assay_sim>")
add_dependencies(assay_sim_tests assay_sim)
set_property(TEST unit.sim APPEND PROPERTY LABELS sim)

foreach(suite golden property)
  assay_add_test(sim.${suite} "sim;${suite}" assay_cli check --device sim --suite ${suite} --jobs 1
    --out "${PROJECT_BINARY_DIR}/test-results/sim.${suite}")
endforeach()

assay_add_pytest(sim.command_line "sim;cli" "${CMAKE_CURRENT_SOURCE_DIR}/test_command_line.py")
set_tests_properties(sim.command_line PROPERTIES ENVIRONMENT
  "ASSAY_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/cli/tests")
