cmake_minimum_required(VERSION 3.24)
project(netc VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Summarize, check and run neural networks that are written as short scripts")

# A newer compiler's new warnings must not stop a user's build.
set(ci_compiler OFF)
if("${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 16)\\.")
  set(ci_compiler ${PROJECT_IS_TOP_LEVEL})
endif()
option(NETC_WERROR "Treat warnings as errors" ${ci_compiler})
option(NETC_TESTS "Build the tests" OFF)
option(NETC_PYTHON "Build the Python module, which needs nanobind and NumPy" OFF)
option(NETC_STATIC_LIBZIP "Download libzip and link it statically, for a binary that moves between machines" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})
# The same objects make the executable and the shared library, which exports only its public header.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/Dependencies.cmake)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${NETC_WERROR}>:-Werror>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(kernels/[^/]*|library/[^/]*|cli/(job/)?[^/]*)$")
add_library(netc_core STATIC ${sources})
target_include_directories(netc_core PUBLIC src include)
target_link_libraries(netc_core PUBLIC netc_dep_fmt netc_dep_json netc_dep_libzip netc_dep_protozero Threads::Threads
                                PRIVATE netc_dep_libcrypto netc_dep_libdeflate)
# A seed gives the same weights whether or not the CPU can fuse a multiply and an add.
set_source_files_properties(src/program/fresh_weights.cpp src/program/orthogonal.cpp src/program/random.cpp
                            src/program/vectors.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_property(SOURCE src/base/tensor.cpp src/program/vectors.cpp APPEND PROPERTY COMPILE_OPTIONS -ftree-vectorize)
add_subdirectory(src/kernels)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Steps fill in small structs for the kernels. A string instruction there waits for all the arithmetic in flight.
  file(GLOB_RECURSE engine_sources src/engine/*.cpp)
  set_property(SOURCE ${engine_sources} APPEND PROPERTY COMPILE_OPTIONS
               -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
               -mmemcpy-strategy=vector_loop:512:noalign,libcall:-1:noalign)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/library/*.cpp)
add_library(netc_api OBJECT ${sources})
target_link_libraries(netc_api PUBLIC netc_core)
target_compile_definitions(netc_api PRIVATE NETC_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(netc_cli STATIC ${sources})
target_link_libraries(netc_cli PUBLIC netc_api PRIVATE netc_dep_cli11)

add_executable(netc src/cli/main.cpp)
target_link_libraries(netc PRIVATE netc_cli)
# Loading a shared libstdc++ would take a third of a small job's time.
target_link_options(netc PRIVATE "$<$<CONFIG:Release>:-static-libstdc++;-static-libgcc>")

add_library(netc_library SHARED)
add_library(netc::netc ALIAS netc_library)
target_link_libraries(netc_library PRIVATE netc_api)
target_include_directories(netc_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(netc_library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_compile_features(netc_library PUBLIC cxx_std_20)
set_target_properties(netc_library PROPERTIES OUTPUT_NAME netc EXPORT_NAME netc VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(NETC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NETC_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
