// Compiled once per instruction set, with NETC_ISA as its name.

#include "base/convert_inl.h"
#include "kernels/depthwise.h"
#include "kernels/map.h"
#include "kernels/product.h"
#include "kernels/reduce.h"
#include "kernels/resample.h"
#include "kernels/sequence.h"
#include "kernels/transpose.h"
#include "kernels/winograd.h"

#define NETC_QUOTE(name) #name
#define NETC_NAME(name) NETC_QUOTE(name)

namespace netc::kernels::NETC_ISA {
namespace {

void convert_values(DType from, const void* source, DType to, void* target, Index count) {
#if defined(__F16C__)
  // One instruction does for eight values what the portable formulas take a dozen for.
  const bool narrows = from == DType::Float32 && to == DType::Float16;
  if (narrows || (from == DType::Float16 && to == DType::Float32)) {
    const auto* in = static_cast<const char*>(source);
    auto* out = static_cast<char*>(target);
    for (; count >= 8; count -= 8, in += narrows ? 32 : 16, out += narrows ? 16 : 32) {
      if (narrows) {
        _mm_storeu_si128(
            reinterpret_cast<__m128i*>(out),
            _mm256_cvtps_ph(_mm256_loadu_ps(reinterpret_cast<const float*>(in)), _MM_FROUND_TO_NEAREST_INT));
      } else {
        _mm256_storeu_ps(reinterpret_cast<float*>(out),
                         _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in))));
      }
    }
    source = in;
    target = out;
  }
#endif
  visit_value_type(from, [=]<class From>(From) { convert_from<From>(source, to, target, count); });
}

}  // namespace

extern constinit const Kernels kKernels{
    .name = NETC_NAME(NETC_ISA),
    .lanes = kLanes,
    .panel_vectors = kPanelVectors,
    .tile_rows = {0, tile_rows(1), tile_rows(2), tile_rows(3), tile_rows(4)},
    .product = product,
    .depthwise = depthwise,
    .map = map,
    .transpose = transpose,
    .reduce = reduce,
    .resample = resample,
    .grid_sample = grid_sample,
    .attention_softmax = attention_softmax,
    .scan = scan,
    .winograd_input = winograd_input<>,
    .winograd_output = winograd_output<>,
    .convert = convert_values,
};

}  // namespace netc::kernels::NETC_ISA
