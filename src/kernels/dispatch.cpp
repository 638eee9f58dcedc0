#include "kernels/dispatch.h"

namespace netc::kernels {

#if defined(__x86_64__)

namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
extern const Triples kTriples;
const float* pair_product(const Product& p);
}  // namespace avx512

std::vector<const Kernels*> available() {
  __builtin_cpu_init();
  // F16C came before either of these on every processor, and Clang 16 cannot ask for it.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512cd");
  // AMD's processors have adders beside their multiply-add units, and take a dot product of pairs in the time of one
  // multiply-add. Neither way of multiplying has been timed on others.
  static const Kernels for_amd = [] {
    Kernels extended = avx512::kKernels;
    extended.triples = &avx512::kTriples;
    if (__builtin_cpu_supports("avx512bf16")) extended.pair_product = avx512::pair_product;
    return extended;
  }();
  std::vector<const Kernels*> found;
  if (has_avx512) found.push_back(__builtin_cpu_is("amd") ? &for_amd : &avx512::kKernels);
  if (has_avx2) found.push_back(&avx2::kKernels);
  found.push_back(&baseline::kKernels);
  return found;
}

#else

namespace neon {
extern const Kernels kKernels;
}

// Every 64-bit Arm processor has NEON, so it is the baseline too.
std::vector<const Kernels*> available() {
  static const Kernels baseline = [] {
    Kernels renamed = neon::kKernels;
    renamed.name = "baseline";
    return renamed;
  }();
  return {&neon::kKernels, &baseline};
}

#endif

}  // namespace netc::kernels
