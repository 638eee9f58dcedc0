include(CMakePackageConfigHelpers)
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
endif()
include(GNUInstallDirs)

# netc writes its own manual page and completions, so a cross build has them only if it has an emulator.
set(share ${PROJECT_BINARY_DIR}/share)
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  file(MAKE_DIRECTORY ${share}/man/man1 ${share}/bash-completion/completions ${share}/zsh/site-functions
       ${share}/fish/vendor_completions.d)
  add_custom_command(OUTPUT ${share}/man/man1/netc.1 DEPENDS netc WORKING_DIRECTORY ${share}
                     COMMAND netc completion bash > bash-completion/completions/netc
                     COMMAND netc completion zsh > zsh/site-functions/_netc
                     COMMAND netc completion fish > fish/vendor_completions.d/netc.fish
                     COMMAND netc man > man/man1/netc.1)
  add_custom_target(netc_manual ALL DEPENDS ${share}/man/man1/netc.1)
  install(DIRECTORY ${share}/ TYPE DATA COMPONENT program)
endif()

# A wheel or a .tar.gz cannot ask for libzip, so it brings a copy. PackageLayout.cmake takes that out of the .deb.
if(shared_libzip)
  set(private_libraries ${CMAKE_INSTALL_LIBDIR}/netc)
  set_property(TARGET netc APPEND PROPERTY INSTALL_RPATH $ORIGIN/../${private_libraries})
  set_property(TARGET netc_library APPEND PROPERTY INSTALL_RPATH $ORIGIN/netc)
  # Otherwise CMake makes room for these with empty entries, which search the working directory.
  set_target_properties(netc netc_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  if(SKBUILD)
    set(private_libraries ${SKBUILD_DATA_DIR}/${private_libraries})
  endif()
  install(FILES ${shared_libzip} RENAME ${libzip_soname} DESTINATION ${private_libraries} COMPONENT program)
endif()

# Only a wheel has a place for the Python package.
if(SKBUILD AND NETC_PYTHON)
  install(TARGETS netc_module DESTINATION netc COMPONENT python)
  install(FILES python/netc/__init__.py python/netc/py.typed ${PROJECT_BINARY_DIR}/python/netc/_netc.pyi
          DESTINATION netc COMPONENT python)
  # The way from a package to lib/netc differs between Pythons, so the module has its own copy of libzip.
  if(shared_libzip)
    set_target_properties(netc_module PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON
                                                 INSTALL_RPATH_USE_LINK_PATH ON)
    install(FILES ${shared_libzip} RENAME ${libzip_soname} DESTINATION netc COMPONENT python)
  endif()
endif()

install(TARGETS netc COMPONENT program)
install(DIRECTORY samples DESTINATION ${CMAKE_INSTALL_DATADIR}/netc COMPONENT program PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT manual)
install(DIRECTORY docs TYPE DOC COMPONENT manual)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/netc)
install(TARGETS netc_library EXPORT netc COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/netc TYPE INCLUDE COMPONENT library)
install(EXPORT netc FILE netc-config.cmake NAMESPACE netc:: DESTINATION ${package_dir} COMPONENT library)
write_basic_package_version_file(netc-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/netc-config-version.cmake DESTINATION ${package_dir} COMPONENT library)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The netc authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/PackageLayout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
