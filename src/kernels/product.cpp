// The microkernel, for each type of factor.

#include "kernels/product.h"

#include "kernels/convert.h"
#include "kernels/entry_points.h"

namespace netc::kernels::NETC_ISA {

const float* product(const Product& p) { return product_of<FloatTerms>(p); }

#if defined(__AVX2__)
namespace {

/// Widens 16-bit weights in registers. It serves products of a few rows, which need no tall tiles.
template <class Narrow>
struct NarrowTerms : FloatTerms {
  using Element = Narrow;
  static constexpr Index kMostColumns = kPanelVectors;
  static constexpr bool kActivates = false;
  static constexpr Index most_rows(Index /*columns*/) { return 4; }
  NETC_INLINE static Vec read(const Narrow* from) { return load_narrow(from); }
};

}  // namespace

const float* float16_product(const Product& p) { return product_of<NarrowTerms<Half>>(p); }
const float* bfloat16_product(const Product& p) { return product_of<NarrowTerms<BrainFloat>>(p); }
#endif

#if defined(__AVX512DQ__)
namespace {

struct Bfloat16DotTerms : FloatTerms {
  static constexpr bool kActivates = false;
  NETC_INLINE static Vec add(Vec x, Vec y, Vec sum) {
    __m512 total = sum;
    asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(x.data), "v"(y.data));  // Clang 16 crashes on the intrinsic.
    return total;
  }
};

}  // namespace

const float* bfloat16_dot_product(const Product& p) { return product_of<Bfloat16DotTerms>(p); }
#endif

}  // namespace netc::kernels::NETC_ISA
