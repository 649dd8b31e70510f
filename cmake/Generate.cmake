set(ASSAY_GENERATED_DIR "${PROJECT_BINARY_DIR}/generated")

# Makes ${ASSAY_GENERATED_DIR}/<output> from the function table with lib/api/codegen/<module>.py.
function(assay_generate module output)
  set(api_dir "${PROJECT_SOURCE_DIR}/lib/api")
  file(GLOB inputs CONFIGURE_DEPENDS "${api_dir}/functions/*.tsv" "${api_dir}/codegen/*.py")
  add_custom_command(
    OUTPUT "${ASSAY_GENERATED_DIR}/${output}"
    COMMAND "${Python3_EXECUTABLE}" -B -m codegen.${module} "${ASSAY_GENERATED_DIR}/${output}"
    DEPENDS ${inputs}
    WORKING_DIRECTORY "${api_dir}"
    VERBATIM)
endfunction()
