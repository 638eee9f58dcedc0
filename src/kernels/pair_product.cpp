// The microkernel once more, for AVX-512's dot products of bfloat16 pairs.

#include "kernels/product.h"

namespace netc::kernels::avx512 {
namespace {

struct PairTerms : FloatTerms {
  static constexpr bool kActivates = false;
  NETC_INLINE static Vec add(Vec x, Vec y, Vec sum) {
    return _mm512_dpbf16_ps(sum, __builtin_bit_cast(__m512bh, x.data), __builtin_bit_cast(__m512bh, y.data));
  }
};

}  // namespace

const float* pair_product(const Product& p) { return product<PairTerms>(p); }

}  // namespace netc::kernels::avx512
