#include "engine/layers/layer.h"

#include <algorithm>
#include <numeric>

namespace netc::engine {
namespace {

std::vector<Phase> transposed_phases(const Window& whole) {
  // Input i and tap t meet at output i * stride - padding + t * dilation. Taps run backwards, so that inputs run
  // forwards.
  const Index shared = std::gcd(whole.stride, whole.dilation);
  const Index tap_step = whole.stride / shared;
  std::vector<Phase> phases;
  for (Index first = 0; first < std::min(whole.stride, whole.out); ++first) {
    const auto distance = [&](Index tap) { return first + whole.padding - tap * whole.dilation; };
    Index last = whole.taps - 1;
    while (last >= 0 && distance(last) % whole.stride != 0) --last;
    const Window window{.in = whole.in,
                        .out = ceil_div(whole.out - first, whole.stride),
                        .taps = last < 0 ? 0 : last / tap_step + 1,
                        .padding = -distance(last) / whole.stride,
                        .dilation = whole.dilation / shared};
    phases.push_back({window, first, whole.stride, std::max<Index>(last, 0), -tap_step});
  }
  return phases;
}

}  // namespace

std::vector<Window::Segment> Window::segments() const {
  const auto taps_below = [&](Index o, Index limit) {
    return std::min(taps, ceil_div(std::max<Index>(0, limit + padding - o * stride), dilation));
  };
  std::vector<Segment> result;
  for (Index o = 0; o < out;) {
    const Index first_tap = taps_below(o, 0);
    const Index count = taps_below(o, in) - first_tap;
    // The outputs that have every tap are the bulk, and are counted at once.
    const Index last_whole = taps == 0 ? out : (in - 1 + padding - (taps - 1) * dilation) / stride;
    const Index span = count == taps ? std::min(out, last_whole + 1) - o : 1;
    if (!result.empty() && result.back().first_tap == first_tap && result.back().taps == count) {
      result.back().count += span;
    } else {
      result.push_back({o, span, first_tap, count});
    }
    o += span;
  }
  return result;
}

std::vector<Index> input_offsets(Index count, Index first, Index step, Index extent, Index repeats, Index stride) {
  std::vector<Index> offsets(count);
  for (Index i = 0, at = first; i < count; ++i, at += step) {
    offsets[i] = at < 0 || at >= extent ? -1 : at / repeats * stride;
  }
  return offsets;
}

std::optional<Layer> as_layer(const Program& program, const Instruction& instruction) {
  const auto* conv = std::get_if<prim::Conv>(&instruction.primitive);
  const bool multiplies = std::holds_alternative<prim::MatMul>(instruction.primitive);
  if ((conv == nullptr && !multiplies) || program.type(instruction.operands[1]).batched) return std::nullopt;
  const Shape& in = program.type(instruction.operands[0]).shape;
  const Shape& weight = program.type(instruction.operands[1]).shape;
  const Shape& out = instruction.type.shape;
  const bool is_bfloat16 = instruction.type.dtype == DType::BFloat16;
  if (multiplies) {
    const Index positions = element_count(in) / in.front() / in.back();
    return Layer{true, in[0], 1, in.back(), out.back(), {Phase{}}, {Phase{{positions, positions}}}, is_bfloat16};
  }
  const auto phases = [&](size_t pair_index) -> std::vector<Phase> {
    const size_t axis = in.size() - 2 + pair_index;
    if (axis < 2) return {Phase{}};
    Window window{in[axis],
                  out[axis],
                  weight[axis],
                  conv->stride[pair_index],
                  conv->padding[pair_index],
                  conv->dilation[pair_index]};
    // Where these play no part, they may be huge.
    if (window.taps == 1) window.dilation = 1;
    if (window.out == 1 && !conv->transposed) window.stride = 1;
    return conv->transposed ? transposed_phases(window) : std::vector{Phase{window}};
  };
  return Layer{false,     in[0],     conv->groups, in[1] / conv->groups, out[1] / conv->groups,
               phases(0), phases(1), is_bfloat16};
}

}  // namespace netc::engine
