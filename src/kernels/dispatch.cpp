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
const float* pair_product(const Product& p);
}  // namespace avx512

std::vector<const Kernels*> available() {
  __builtin_cpu_init();
  // F16C came before either of these on every processor, and Clang 16 cannot ask for it.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512cd");
  // On AMD's processors a dot product of pairs takes the time of one multiply-add. It has been timed on no others.
  const bool gains_by_pairs = __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  static const Kernels with_pairs = [] {
    Kernels extended = avx512::kKernels;
    extended.pair_product = avx512::pair_product;
    return extended;
  }();
  std::vector<const Kernels*> found;
  if (has_avx512) found.push_back(gains_by_pairs ? &with_pairs : &avx512::kKernels);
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
