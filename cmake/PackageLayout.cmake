# CPack runs this on the staged files. Under /usr, Debian's zsh looks in a folder of its own.
set(zsh ${CPACK_TEMPORARY_DIRECTORY}/usr/share/zsh)
if(CPACK_GENERATOR STREQUAL "DEB" AND EXISTS ${zsh}/site-functions)
  file(RENAME ${zsh}/site-functions ${zsh}/vendor-completions)
endif()

# The .deb depends on Debian's libzip, which gets Debian's updates.
if(CPACK_GENERATOR STREQUAL "DEB")
  file(GLOB private_libraries ${CPACK_TEMPORARY_DIRECTORY}/usr/lib*/netc ${CPACK_TEMPORARY_DIRECTORY}/usr/lib/*-gnu*/netc)
  foreach(folder ${private_libraries})
    file(REMOVE_RECURSE ${folder})
  endforeach()
endif()
