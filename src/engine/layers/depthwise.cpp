#include "base/text.h"
#include "engine/layers/convolution.h"

namespace netc::engine {

const DepthwiseFilter& pack_depthwise(WeightStore& store, const kernels::Kernels& kernels, const Filter& filter) {
  return store.find_or_pack(filter.key("depthwise"), [&](ConstantMemory& memory) {
    const Tensor weight = filter.load();
    const Index width = round_up(weight.shape[0], kernels.lanes);
    float* const packed = memory.allocate(weight.shape[3] * weight.shape[4] * width);
    // The groups become the outputs of one panel.
    write_panel(kernels, as_strided(weight, layout_of(weight).permuted({1, 0, 2, 3, 4})), filter.scale, 0, 0, width,
                packed);
    return DepthwiseFilter{packed};
  });
}

void emit_depthwise(Planner& planner, const Convolution& conv, const DepthwiseFilter& filter) {
  constexpr Index kPixels = kernels::Depthwise::kPixels;
  const kernels::Kernels& kernels = planner.kernels();
  const ConvShape& shape = conv.shape;
  const View& in = conv.in[0].view;
  const Index width = round_up(shape.groups, kernels.lanes);

  const auto offsets = [&](const Window& window, ImageAxis axis) {
    const Index reach = (window.out + kPixels) * window.stride + window.taps * window.dilation;
    return input_offsets(reach, -window.padding, 1, window.in, 1, in.strides[axis]);
  };
  const auto geometry = [&](const Window& window, ImageAxis axis) {
    return kernels::Depthwise::Axis{.taps = window.taps,
                                    .stride = window.stride,
                                    .dilation = window.dilation,
                                    .out_stride = conv.out.strides[axis]};
  };
  const kernels::Depthwise whole{.y = geometry(shape.y, kHeight),
                                 .x = geometry(shape.x, kWidth),
                                 .length = shape.groups,
                                 .weights = filter.weights,
                                 .weight_step = width,
                                 .bias = conv.bias,
                                 .epilogue = conv.epilogue};

  enum : std::uint8_t { kIn, kOut, kRow, kColumn };
  const Index pixels = kTaskCycles / (width / kernels.lanes * (shape.taps() / 2 + 2)) + 1;
  const Index band = even_share(shape.y.out, std::max<Index>(8, pixels / shape.x.out));
  const Sweep sweep({{shape.batch, {in.strides[kBatch], conv.out.strides[kBatch]}}},
                    {{shape.y.out, {0, whole.y.out_stride, shape.y.stride}}, band},
                    {{shape.x.out, {0, whole.x.out_stride, 0, shape.x.stride}},
                     even_share(shape.x.out, std::max<Index>(64, pixels / band), kPixels)},
                    pixels);
  planner.add({.kind = formatted("depthwise {}x{}", shape.y.taps, shape.x.taps),
               .reads = {in, conv.operand},
               .writes = {conv.out},
               .tasks = sweep.tasks(),
               .run =
                   [=, &kernels, rows = offsets(shape.y, kHeight), columns = offsets(shape.x, kWidth), from = Place(in),
                    to = Place(conv.out), operand = Place(conv.operand)](const TaskMemory& memory, Index task) {
                     sweep.run(task, [&](const Offsets& at, Index height, Index length) {
                       kernels::Depthwise part = whole;
                       part.in = memory.at(from) + at[kIn];
                       part.y.offsets = &rows[at[kRow]];
                       part.y.outputs = height;
                       part.x.offsets = &columns[at[kColumn]];
                       part.x.outputs = length;
                       part.out = memory.at(to) + at[kOut];
                       part.epilogue.operand = memory.at(operand, at[kOut]);
                       kernels.depthwise(part);
                     });
                   },
               .multiplies = true});
}

}  // namespace netc::engine
