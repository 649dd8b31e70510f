add_library(assay_sim MODULE)
assay_add_folders(assay_sim .)
target_include_directories(assay_sim PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(assay_sim PRIVATE Assay::torch)
# With a soname, dlopen("libassay_sim.so", RTLD_NOLOAD) finds the plug-in wherever it came from.
target_link_options(assay_sim PRIVATE LINKER:--no-undefined LINKER:-soname,libassay_sim.so)
set_target_properties(assay_sim PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH_USE_LINK_PATH ON)

if(ASSAY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
