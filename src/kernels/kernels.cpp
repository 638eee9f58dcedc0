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
