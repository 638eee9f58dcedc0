// The microkernel once more, for AVX-512's dot products of bfloat16 pairs.

#include "kernels/product.h"

namespace netc::kernels::avx512 {
namespace {

struct PairTerms : FloatTerms {
  static constexpr bool kActivates = false;
  NETC_INLINE static Vec add(Vec x, Vec y, Vec sum) {
    __m512 total = sum;
    asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(x.data), "v"(y.data));  // Clang 16 crashes on the intrinsic.
    return total;
  }
};

}  // namespace

const float* pair_product(const Product& p) { return product<PairTerms>(p); }

}  // namespace netc::kernels::avx512
