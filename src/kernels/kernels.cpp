// Compiled once per instruction set, with NETC_ISA as its name.

#include "kernels/convert.h"
#include "kernels/depthwise.h"
#include "kernels/entry_points.h"
#include "kernels/map.h"
#include "kernels/product.h"
#include "kernels/reduce.h"
#include "kernels/resample.h"
#include "kernels/sequence.h"
#include "kernels/transpose.h"

#define NETC_QUOTE(name) #name
#define NETC_NAME(name) NETC_QUOTE(name)

namespace netc::kernels::NETC_ISA {

// clang-format off
extern constinit const Kernels kKernels{
    .name = NETC_NAME(NETC_ISA),
    .lanes = kLanes,
    .panel_vectors = kPanelVectors,
    .most_columns = kMostTileColumns,
    .tile_rows = {0, tile_rows(1), tile_rows(2), tile_rows(3), tile_rows(4)},
    .most_prefetch_step = kPrefetchLines * kMostLanes,
    .activates_one_column = FloatTerms::kActivates,
    .product = product,
#if defined(__AVX2__)
    .float16_product = float16_product,
    .bfloat16_product = bfloat16_product,
#endif
    .depthwise = depthwise,
    .map = map,
    .transpose = transpose,
    .reduce = reduce,
    .resample = resample,
    .grid_sample = grid_sample,
    .attention_softmax = attention_softmax,
    .scan = scan,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .add_pixel_norms = add_pixel_norms,
    .winograd_test = winograd_test,
    .convert = convert_values,
};
// clang-format on

}  // namespace netc::kernels::NETC_ISA
