# CPack makes two archives. `cpack` packs the installation as it is. With BundleConfig.cmake it
# packs the bundle, which is for another host and so names no folder of this machine.

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
include(CPack)

set(bundle_manifest "${staged}/bundle/installation.json")
assay_write_manifest("${bundle_manifest}" VERSION "${torch_version}" VERSION_FILE "${torch_version_file}")
list(JOIN movable_rpath : bundle_rpath)
configure_file(cmake/bundle/BundleConfig.cmake.in BundleConfig.cmake @ONLY)
