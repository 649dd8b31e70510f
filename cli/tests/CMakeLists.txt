assay_add_test(golden.current "golden;reference" assay_cli golden verify --jobs 1)
if(NOT ASSAY_BUILD_OPS)
  return()
endif()

set(results "${PROJECT_BINARY_DIR}/test-results")
file(GLOB goldens CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/cases/golden/*.safetensors")
foreach(golden ${goldens} random)
  cmake_path(GET golden STEM family)
  foreach(suite golden property)
    # Random ops have no generated cases.
    if(NOT "${suite}.${family}" STREQUAL "property.random")
      assay_add_test(${suite}.${family} "${suite};${family}" assay_cli check
        --suite ${suite} --family ${family} --jobs 1 --out "${results}/${suite}.${family}")
    endif()
  endforeach()
endforeach()

assay_add_test(mutate.quick mutate assay_cli mutate --jobs 1 --out "${results}/mutate"
  --op add,log1p,var,sum,matmul,softmax,lstm_cell,adam_step,cross_entropy_loss,dropout)

foreach(subject detouring faulty graded partial poisoning reluctant slow unstable)
  add_library(${subject}_subject MODULE subjects/${subject}.cpp)
  target_link_libraries(${subject}_subject PRIVATE assay_ops)
  # A subject may name no symbol of the op library, and still hands most of them on.
  target_link_options(${subject}_subject PRIVATE LINKER:--no-as-needed)
  set_target_properties(${subject}_subject PROPERTIES PREFIX "" OUTPUT_NAME ${subject}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/subjects")
endforeach()

# Nightly.cmake registers those two.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
list(FILTER scripts EXCLUDE REGEX "test_(bundle|nightly).py$")
foreach(script ${scripts})
  string(REGEX REPLACE ".*/test_(.*).py$" "\\1" topic "${script}")
  assay_add_pytest(cli.${topic} cli "${script}")
endforeach()
