# CPack runs this on the installed files, before it packs them. It takes out the places of this
# machine's Python and libtorch, which on another host hold nothing or something else.
file(COPY_FILE "${CPACK_ASSAY_MANIFEST}" "${CPACK_TEMPORARY_DIRECTORY}/share/assay/installation.json")
file(GLOB libraries "${CPACK_TEMPORARY_DIRECTORY}/lib/libassay*.so")
foreach(library ${libraries})
  file(RPATH_SET FILE "${library}" NEW_RPATH "${CPACK_ASSAY_RPATH}")
endforeach()
