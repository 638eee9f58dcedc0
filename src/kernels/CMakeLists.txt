# One source, compiled once per instruction set. It is optimised in every build type: unoptimised, xsimd's inline
# functions would be left for the linker to merge across instruction sets.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(isas avx512 avx2 baseline)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(isas neon)
else()
  message(FATAL_ERROR "netc has kernels for x86-64 and 64-bit Arm, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(flags_avx2 -mavx2 -mfma -mf16c)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512cd)

foreach(isa IN LISTS isas)
  add_library(kernels_${isa} OBJECT kernels.cpp product.cpp winograd.cpp)
  if(isa MATCHES "^avx")
    target_sources(kernels_${isa} PRIVATE inner_product.cpp)
  endif()
  target_include_directories(kernels_${isa} PRIVATE ..)
  target_link_libraries(kernels_${isa} PRIVATE netc_dep_xsimd)
  target_compile_definitions(kernels_${isa} PRIVATE NETC_ISA=${isa} NDEBUG)
  target_compile_options(kernels_${isa} PRIVATE -O2 -ffp-contract=off -fno-math-errno -fno-trapping-math ${flags_${isa}})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Keep the interleaving of pack.h, vectorise the conversions but not the copying of arguments, and do not warn of
    # GCC's own undefined vectors.
    target_compile_options(kernels_${isa} PRIVATE -fno-tree-ter -fvect-cost-model=dynamic -fno-tree-slp-vectorize
                                                  -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT isa STREQUAL "neon")
    # An address that is spilled to a vector register waits there behind all the queued arithmetic.
    target_compile_options(kernels_${isa} PRIVATE -mno-stv -mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec
                                                  -falign-loops=$<IF:$<STREQUAL:${isa},avx512>,64,32>)
  endif()
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    target_compile_definitions(kernels_${isa} PRIVATE NETC_SANITIZED)
    target_compile_options(kernels_${isa} PRIVATE -O1 -fno-sanitize-address-use-after-scope
                                                  -fno-sanitize=null,pointer-overflow,object-size)
  endif()
  target_sources(netc_core PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endforeach()
target_sources(netc_core PRIVATE dispatch.cpp)
