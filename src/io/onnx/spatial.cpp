#include <algorithm>
#include <array>

#include "io/onnx/rules.h"

namespace netc::onnx {
namespace {

/// The attributes of a window that slides over the last one or two axes.
struct Window {
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads;              ///< At the near ends, then at the far ones.
  Shape output_padding;    ///< Of a transposed convolution.
  bool slack_fits = true;  ///< Whether that is less than a stride.

  Window(const Step& step, const prim::Conv& conv, Shape extents) : kernel(std::move(extents)) {
    const auto last = [&](const prim::Pair& pair) { return Shape(pair.end() - std::ssize(kernel), pair.end()); };
    strides = last(conv.stride);
    dilations = last(conv.dilation);
    pads = last(conv.padding);
    const Shape& fine = conv.transposed ? step.type().shape : step.operand(0).shape;
    const Shape& coarse = conv.transposed ? step.operand(0).shape : step.type().shape;
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      if (!conv.transposed && !step.extents(0)[axis + 2].is_fixed()) {
        pads.push_back(conv.causal ? 0 : pads[axis]);
        continue;
      }
      const Index reach = (coarse[axis + 2] - 1) * strides[axis] + dilations[axis] * (kernel[axis] - 1) + 1;
      const Index far = reach - pads[axis] - fine[axis + 2];
      // Where it gives the same extent, padding is kept symmetric, which every runtime supports.
      const Index spare = pads[axis] - far;
      pads.push_back(spare >= 0 && spare < strides[axis] ? pads[axis] : std::max<Index>(far, 0));
      output_padding.push_back(pads.back() - far);
      slack_fits &= output_padding.back() < strides[axis];
    }
  }

  [[nodiscard]] Name apply(const Step& step, std::string_view op, Attributes attributes) const {
    attributes.insert(attributes.end(),
                      {{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}});
    return step.add(op, step.in, attributes);
  }
};

/// [to, from]: row i averages the window of an adaptive pool, from i * from / to, rounded down, until the next row's
/// start, rounded up.
Name averaging_matrix(const Step& step, int axis) {
  const Extent from = step.extents(0)[axis];
  const Extent to = step.extents()[axis];
  const auto times = [&](const Name& x, Extent factor) { return step.add("Mul", {x, step.shapes.scalar(factor)}); };
  const Name lead =
      step.add("Sub", {times(step.positions(from), to), step.unsqueeze(times(step.positions(to), from), {1})});
  const Name is_inside = step.add("And", {step.add("Greater", {lead, step.shapes.scalar(to * -1)}),
                                          step.add("Less", {lead, step.shapes.scalar(from)})});
  const Name ones = step.cast(is_inside, DType::Bool, DType::Float32);
  return step.add("Div", {ones, step.add("ReduceSum", {ones, step.graph.integers({1})})});
}

Name adaptive_pool(const Step& step) {
  const Shape& from = step.operand(0).shape;
  const Shape& to = step.type().shape;
  const auto tiles_evenly = [&](int axis) {
    return step.extents(0)[axis].is_fixed() && step.extents()[axis].is_fixed() && from[axis] % to[axis] == 0;
  };
  if (tiles_evenly(2) && tiles_evenly(3)) {
    const Shape window{from[2] / to[2], from[3] / to[3]};
    return step.add("AveragePool", step.in, {{"kernel_shape", window}, {"strides", window}});
  }
  const Name rows = step.add("MatMul", {averaging_matrix(step, 2), step.in[0]});
  return step.add("MatMul", {rows, step.transpose(averaging_matrix(step, 3), {1, 0})});
}

}  // namespace

Name rule(const Step& step, const prim::Conv& conv) {
  const Shape& weight = step.operand(1).shape;
  const Window window(step, conv, {weight.begin() + 2, weight.end()});
  if (!conv.transposed) return window.apply(step, "Conv", {{"group", conv.groups}});
  if (window.slack_fits) {
    return window.apply(step, "ConvTranspose", {{"group", conv.groups}, {"output_padding", window.output_padding}});
  }
  // With dilation, PyTorch allows an output padding of a whole stride or more. ONNX Runtime does not.
  Shape pads(weight.size() + 2, 0);
  pads.insert(pads.end(), window.output_padding.begin(), window.output_padding.end());
  return step.add("Pad", {window.apply(step, "ConvTranspose", {{"group", conv.groups}}), step.graph.integers(pads)});
}

Name rule(const Step& step, const prim::Pool& pool) {
  if (pool.kind == prim::Pool::Adaptive) return adaptive_pool(step);
  const Window window(step, {pool.stride, pool.padding}, {pool.window.begin(), pool.window.end()});
  if (pool.kind == prim::Pool::Max) return window.apply(step, "MaxPool", {});
  return window.apply(step, "AveragePool", {{"count_include_pad", Index{pool.kind == prim::Pool::Average ? 1 : 0}}});
}

Name rule(const Step& step, const prim::Sample& sample) {
  constexpr std::array kModes{"nearest", "linear", "cubic"};
  constexpr std::array kOutsides{"zeros", "border", "reflection"};
  if (step.in.size() == 2) {
    return step.add("GridSample", step.in,
                    {{"mode", kModes[sample.mode]},
                     {"padding_mode", kOutsides[sample.outside]},
                     {"align_corners", Index{sample.align_corners ? 1 : 0}}});
  }
  const char* const smooth = sample.align_corners ? "align_corners" : "half_pixel";
  return step.add("Resize", {step.in[0], "", "", step.shapes.vector(step.extents(), /*batched=*/true)},
                  {{"mode", kModes[sample.mode]},
                   {"nearest_mode", "floor"},
                   {"coordinate_transformation_mode", sample.mode == prim::Sample::Nearest ? "asymmetric" : smooth}});
}

}  // namespace netc::onnx
