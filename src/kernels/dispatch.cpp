#include "kernels/dispatch.h"

#include <array>

namespace netc::kernels {

#if defined(__x86_64__)

namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
extern const InnerProduct kInnerProduct;
}  // namespace avx2
namespace avx512 {
extern const Kernels kKernels;
extern const InnerProduct kInnerProduct;
const float* bfloat16_dot_product(const Product& p);
}  // namespace avx512

namespace {

enum Set : std::uint8_t { Avx512Zen, Avx512, Avx2Zen, Avx2, Baseline };

/// From Zen 3 on, AMD's processors have adders that work beside their multiply-add units, and from Zen 4 on they take a
/// dot product of bfloat16 pairs in the time of one multiply-add. Both change the rounding, hence the name.
Kernels for_zen(Kernels kernels, const char* name, const InnerProduct& inner_product, ProductKernel dot_product) {
  kernels.name = name;
  kernels.inner_product = &inner_product;
  kernels.bfloat16_dot_product = dot_product;
  return kernels;
}

}  // namespace

std::span<const Kernels> built() {
  static const std::array sets{
      for_zen(avx512::kKernels, "avx512-zen", avx512::kInnerProduct, avx512::bfloat16_dot_product), avx512::kKernels,
      for_zen(avx2::kKernels, "avx2-zen", avx2::kInnerProduct, nullptr), avx2::kKernels, baseline::kKernels};
  return sets;
}

std::vector<const Kernels*> available() {
  __builtin_cpu_init();
  // F16C came before either of these on every processor, and Clang 16 cannot ask for it.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512cd");
  const bool has_bfloat16 = has_avx512 && __builtin_cpu_supports("avx512bf16");
  const bool is_zen3_or_later = __builtin_cpu_is("amd") && __builtin_cpu_supports("vpclmulqdq");

  std::vector<const Kernels*> found;
  const auto add_if = [&](bool condition, Set set) {
    if (condition) found.push_back(&built()[set]);
  };
  add_if(has_bfloat16 && is_zen3_or_later, Avx512Zen);
  add_if(has_avx512, Avx512);
  add_if(has_avx2 && is_zen3_or_later, Avx2Zen);
  add_if(has_avx2, Avx2);
  add_if(true, Baseline);
  // Other processors can run Zen's kernels too, to get the same bytes, but have not been seen to gain by them.
  add_if(has_bfloat16 && !is_zen3_or_later, Avx512Zen);
  add_if(has_avx2 && !is_zen3_or_later, Avx2Zen);
  return found;
}

#else

namespace neon {
extern const Kernels kKernels;
}

// Every 64-bit Arm processor has NEON, so it is the baseline too.
std::span<const Kernels> built() {
  static const std::array sets = [] {
    Kernels baseline = neon::kKernels;
    baseline.name = "baseline";
    return std::array{neon::kKernels, baseline};
  }();
  return sets;
}

std::vector<const Kernels*> available() { return {&built().front(), &built().back()}; }

#endif

}  // namespace netc::kernels
