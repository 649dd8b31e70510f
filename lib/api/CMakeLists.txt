assay_generate(c_header assay/assay.h)
assay_generate(api_table assay/api.hpp)

add_library(assay_api INTERFACE
  "${ASSAY_GENERATED_DIR}/assay/assay.h"
  "${ASSAY_GENERATED_DIR}/assay/api.hpp")
target_include_directories(assay_api INTERFACE include "${ASSAY_GENERATED_DIR}")
target_compile_features(assay_api INTERFACE cxx_std_20)
