# What other projects use. It has the same names after find_package as after add_subdirectory.

add_library(assay::headers ALIAS assay_api)
set_target_properties(assay_api PROPERTIES EXPORT_NAME headers)

add_executable(assay::cli ALIAS assay_cli)
set_target_properties(assay_cli PROPERTIES EXPORT_NAME cli)

if(ASSAY_BUILD_OPS)
  add_library(assay::assay ALIAS assay_ops)
  set_target_properties(assay_ops PROPERTIES EXPORT_NAME assay)
  if(torch_libstdcxx)
    # Otherwise a C++ program loads the system's first, which is too old for this libtorch.
    target_link_libraries(assay_ops INTERFACE "$<BUILD_INTERFACE:${torch_libstdcxx}>")
  endif()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/package/AssayCheck.cmake")
