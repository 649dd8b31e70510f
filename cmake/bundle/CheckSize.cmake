# CPack runs this on the finished archive, before it moves it into place.
foreach(archive ${CPACK_PACKAGE_FILES})
  file(SIZE "${archive}" bytes)
  if(bytes GREATER_EQUAL CPACK_ASSAY_MOST_BYTES)
    file(REMOVE "${archive}")
    message(FATAL_ERROR "The bundle has ${bytes} bytes, but must stay under ${CPACK_ASSAY_MOST_BYTES}.")
  endif()
endforeach()
