# The quick part. ./run release-check adds --thorough, the archive and test_fetched.py.
assay_add_pytest(install.run_script install "${CMAKE_CURRENT_SOURCE_DIR}/test_run_script.py")
if(ASSAY_INSTALL)
  assay_add_pytest(install.installed install
    "${CMAKE_CURRENT_SOURCE_DIR}/test_installed.py" "${CMAKE_CURRENT_SOURCE_DIR}/test_add_check.py")
endif()
