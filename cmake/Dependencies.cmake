# Each library comes from the system if it is there, and is otherwise downloaded at a pinned release.
include(FetchContent)
find_package(Threads REQUIRED)

# Unpacks a release from GitHub into ${name}_SOURCE_DIR, without running its own build.
macro(netc_download name repository tag)
  message(STATUS "${name} is not installed, so ${repository} ${tag} will be downloaded")
  FetchContent_Declare(${name} URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
                       DOWNLOAD_EXTRACT_TIMESTAMP OFF SOURCE_SUBDIR no-build)
  FetchContent_MakeAvailable(${name})
endmacro()

# Defines netc_dep_NAME for a library that netc uses as headers alone.
function(netc_headers name header repository tag folder)
  find_path(NETC_${name}_INCLUDE_DIR ${header})
  set(include_dir ${NETC_${name}_INCLUDE_DIR})
  if(NOT include_dir)
    netc_download(${name} ${repository} ${tag})
    set(include_dir ${${name}_SOURCE_DIR}/${folder})
  endif()
  add_library(netc_dep_${name} INTERFACE)
  target_include_directories(netc_dep_${name} SYSTEM INTERFACE ${include_dir})
endfunction()

netc_headers(cli11 CLI/CLI.hpp CLIUtils/CLI11 v2.1.2 include)
netc_headers(fmt fmt/format.h fmtlib/fmt 9.1.0 include)
netc_headers(json nlohmann/json.hpp nlohmann/json v3.11.2 include)
netc_headers(protozero protozero/pbf_writer.hpp mapbox/protozero v1.7.1 include)
netc_headers(xsimd xsimd/xsimd.hpp xtensor-stack/xsimd 8.1.0 include)
target_compile_definitions(netc_dep_fmt INTERFACE FMT_HEADER_ONLY=1)

# A function, so that libzip's settings stay out of a parent project's way.
function(netc_libzip)
  find_path(NETC_LIBZIP_INCLUDE_DIR zip.h)
  find_library(NETC_LIBZIP_LIBRARY zip)
  add_library(netc_dep_libzip INTERFACE)
  if(NETC_LIBZIP_INCLUDE_DIR AND NETC_LIBZIP_LIBRARY AND NOT NETC_STATIC_LIBZIP)
    target_include_directories(netc_dep_libzip SYSTEM INTERFACE ${NETC_LIBZIP_INCLUDE_DIR})
    target_link_libraries(netc_dep_libzip INTERFACE ${NETC_LIBZIP_LIBRARY} ${CMAKE_DL_LIBS})
    # A shared libzip is loaded on demand (src/io/zip/libzip.h), so only its run path is kept from linking it.
    file(REAL_PATH ${NETC_LIBZIP_LIBRARY} real_path)
    if(real_path MATCHES "libzip\\.so\\.([0-9]+)")
      set_property(SOURCE src/io/arrays/array_writer.cpp src/io/zip/zip_reader.cpp
                   PROPERTY COMPILE_DEFINITIONS NETC_LIBZIP_SONAME="${CMAKE_MATCH_0}")
      target_link_options(netc_dep_libzip INTERFACE LINKER:--as-needed)
      set(CPACK_DEBIAN_PACKAGE_DEPENDS libzip${CMAKE_MATCH_1} PARENT_SCOPE)
    endif()
    return()
  endif()
  netc_download(libzip nih-at/libzip v1.11.3)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  foreach(setting BUILD_SHARED_LIBS BUILD_TOOLS BUILD_REGRESS BUILD_OSSFUZZ BUILD_EXAMPLES BUILD_DOC LIBZIP_DO_INSTALL
                  ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_BZIP2 ENABLE_LZMA ENABLE_ZSTD)
    set(${setting} OFF)
  endforeach()
  add_subdirectory(${libzip_SOURCE_DIR} ${libzip_BINARY_DIR} EXCLUDE_FROM_ALL)
  target_link_libraries(netc_dep_libzip INTERFACE zip)
endfunction()
netc_libzip()

# OpenSSL's SHA-256. Its archive adds 25 kB to netc, while loading its shared library would slow every start.
function(netc_libcrypto)
  find_path(NETC_LIBCRYPTO_INCLUDE_DIR openssl/sha.h)
  find_library(NETC_LIBCRYPTO_LIBRARY NAMES libcrypto.a crypto)
  set(include_dirs ${NETC_LIBCRYPTO_INCLUDE_DIR})
  set(library ${NETC_LIBCRYPTO_LIBRARY})
  add_library(netc_dep_libcrypto INTERFACE)
  if(NOT include_dirs OR NOT library)
    netc_download(openssl openssl/openssl openssl-3.0.22)
    set(include_dirs ${openssl_BINARY_DIR}/include ${openssl_SOURCE_DIR}/include)
    set(library ${openssl_BINARY_DIR}/libcrypto.a)
    include(ExternalProject)
    # Unoptimised, to build sooner: the hash itself is assembly.
    ExternalProject_Add(netc_openssl SOURCE_DIR ${openssl_SOURCE_DIR} BINARY_DIR ${openssl_BINARY_DIR}
                        CONFIGURE_COMMAND perl <SOURCE_DIR>/Configure no-shared no-tests -O0
                        BUILD_COMMAND make -s build_generated COMMAND make -s -j4 libcrypto.a
                        BUILD_BYPRODUCTS ${library} INSTALL_COMMAND "")
    add_dependencies(netc_dep_libcrypto netc_openssl)
  endif()
  target_include_directories(netc_dep_libcrypto SYSTEM INTERFACE ${include_dirs})
  target_link_libraries(netc_dep_libcrypto INTERFACE ${library})
  # Otherwise libnetc would export these functions, in place of those of its caller's own OpenSSL.
  target_link_options(netc_dep_libcrypto INTERFACE LINKER:--exclude-libs,libcrypto.a)
endfunction()
netc_libcrypto()

if(NETC_TESTS)
  find_package(Catch2 QUIET)
  if(NOT Catch2_FOUND)
    netc_headers(catch2 catch2/catch.hpp catchorg/Catch2 v2.13.10 single_include)
    add_library(Catch2::Catch2 ALIAS netc_dep_catch2)
  endif()
endif()
