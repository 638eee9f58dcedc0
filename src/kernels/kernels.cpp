// Compiled once per instruction set, with NETC_ISA as its name.

#include "kernels/convert.h"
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

#if defined(__AVX2__)
namespace {

/// For products of a few rows, which need no tall tiles.
template <class Narrow>
struct NarrowTerms : FloatTerms {
  using Element = Narrow;
  static constexpr bool kActivates = false;
  static constexpr Index most_rows(Index /*columns*/) { return 4; }
  NETC_INLINE static Vec read(const Narrow* from) { return load_narrow(from); }
};

}  // namespace
#endif

extern constinit const Kernels kKernels {
  .name = NETC_NAME(NETC_ISA), .lanes = kLanes, .panel_vectors = kPanelVectors,
  .tile_rows = {0, tile_rows(1), tile_rows(2), tile_rows(3), tile_rows(4)}, .product = product<FloatTerms>,
#if defined(__AVX2__)
  .float16_product = product<NarrowTerms<Half>>, .bfloat16_product = product<NarrowTerms<BrainFloat>>,
#endif
  .depthwise = depthwise, .map = map, .transpose = transpose, .reduce = reduce, .resample = resample,
  .grid_sample = grid_sample, .attention_softmax = attention_softmax, .scan = scan, .winograd_input = winograd_input<>,
  .winograd_output = winograd_output<>, .convert = convert_values,
};

}  // namespace netc::kernels::NETC_ISA
