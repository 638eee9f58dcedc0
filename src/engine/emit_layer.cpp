#include "engine/emit_layer.h"

#include <span>

#include "engine/steps/convert.h"
#include "engine/steps/elementwise.h"

namespace netc::engine {
namespace {

/// As [batch, channels, height, width].
View as_image(Planner& planner, const View& value, bool has_channels_last) {
  const Shape& shape = value.shape;
  if (!has_channels_last) return value.rank() == 4 ? value : value.reshaped({shape[0], shape[1], 1, shape[2]}).value();
  const Index positions = value.size() / shape.front() / shape.back();
  return planner.reshape(value, {shape.front(), 1, positions, shape.back()}).permuted({0, 3, 1, 2});
}

Order layout(ImageAxis lanes, int rank = 4, int channel_axis = kChannels) {
  if (lanes != kWidth) return lanes_along(lanes == kBatch ? 0 : channel_axis, rank, channel_axis);
  Order order = row_major(rank);
  std::erase(order, channel_axis);
  order.insert(order.begin() + 1, channel_axis);
  return order;
}

View outputs_of(const View& image, const Subconvolution& part) {
  if (image.buffer < 0) return image;
  return image.sliced(kHeight, part.y.first_out, part.y.window.out, part.y.out_step)
      .sliced(kWidth, part.x.first_out, part.x.window.out, part.x.out_step);
}

/// Fetches a subconvolution's input in the form that its method reads, and emits the method's steps.
class PartEmitter {
 public:
  PartEmitter(Planner& planner, Values& values, const Layer& layer, Convolution conv)
      : planner_(planner), values_(values), layer_(layer), conv_(std::move(conv)), order_(layout(conv_.lanes)) {}

  void operator()(const PanelFilter* filter) {
    View in = image(layer_.input);
    if (filter->product == planner_.kernels().bfloat16_dot_product) {
      in = emit_bfloat16_pairs(planner_, in, kChannels);
      conv_.shape.in_channels = in.shape[kChannels];
    } else if (conv_.lanes != kChannels) {
      in = planner_.in_whole_vectors(in, order_);
    } else if (conv_.shape.in_channels > kFewChannels) {
      in = planner_.in_lanes(in, order_);
    }
    conv_.in = {{in}};
    emit_direct(planner_, conv_, *filter);
  }

  void operator()(const DepthwiseFilter* filter) {
    conv_.in = {{planner_.in_lanes(image(layer_.input), order_)}};
    emit_depthwise(planner_, conv_, *filter);
  }

  void operator()(const BalancedFilter* filter) {
    conv_.in = {{planner_.dense(image(layer_.input), order_)}};
    emit_inner_product(planner_, conv_, *filter);
  }

  /// The transforms read through a concatenation and an upsampling, so that neither is ever stored.
  void operator()(const GuardedWinogradFilter& filter) {
    for (const Layer::Piece& piece : layer_.pieces) {
      const View view = image(piece.value);
      const bool pixel_is_one_run = view.is_dense(order_, conv_.lanes == kBatch ? 2 : 1);
      conv_.in.push_back({pixel_is_one_run ? view : planner_.copied(view, order_), piece.repeats});
    }
    emit_winograd(planner_, conv_, filter.form, *filter.tiles);
    emit_winograd_guard(planner_, conv_, filter.form, *filter.bounds, *filter.direct);
  }

 private:
  View image(ValueId id) { return as_image(planner_, values_.get(id), layer_.kind == Layer::Linear); }

  Planner& planner_;
  Values& values_;
  const Layer& layer_;
  Convolution conv_;
  Order order_;
};

}  // namespace

View emit_layer(Planner& planner, Values& values, const Group& group, const Schedule& schedule,
                const LayerChoice& choice, const PackedLayer& packed) {
  const Layer& layer = *group.layer;
  Convolution conv{.lanes = choice.lanes, .bias = packed.bias, .weights_are_cached = schedule.weights.cached};
  View operand;
  for (const FusedMap& fused : std::span(group.epilogues).first(choice.absorbed)) {
    const kernels::Stage stage = as_stage(fused.map);
    if (fused.role == FusedMap::Residual) {
      operand = planner.dense(as_image(planner, values.get(fused.others[0]), layer.is_linear()), layout(choice.lanes));
      conv.epilogue.multiplies = stage.function == Function::Multiply;
    } else if (fused.role == FusedMap::Clamp) {
      conv.epilogue.activation =
          stage.function == Function::Clamp ? kernels::Epilogue::Clamp : kernels::Epilogue::HardSwish;
      conv.epilogue.low = stage.a;
      conv.epilogue.high = stage.b;
    } else if (fused.role == FusedMap::Other) {
      conv.activation = stage;
    }
  }

  // With pixels in the lanes, a store cannot skip columns. So each part of a transposed convolution writes its own
  // stretch of every row, and the stretches are interleaved afterwards.
  const Index stretches = choice.lanes == kWidth ? layer.column_parts : 1;
  Shape shape = values.tile_shape(group.head);
  const int rank = static_cast<int>(shape.size());
  const Index width = shape.back();
  shape.back() = round_up(width, stretches);
  View result = planner.allocate(shape, layout(choice.lanes, rank, layer.channel_axis(rank)));
  const View out = as_image(planner, result, layer.is_linear());

  for (size_t index = 0; index < layer.parts.size(); ++index) {
    Subconvolution part = layer.parts[index];
    if (stretches > 1) {
      part.x.first_out *= shape.back() / stretches;
      part.x.out_step = 1;
    }
    conv.shape = layer.shape(schedule.tile, part);
    conv.out = outputs_of(out, part);
    conv.operand = outputs_of(operand, part);
    std::visit(PartEmitter(planner, values, layer, conv), packed.filters[index]);
  }
  if (stretches == 1) return result;
  std::vector<int> interleaved = row_major(rank + 1);
  std::swap(interleaved[rank - 1], interleaved[rank]);
  return planner.reshape(result.split(rank - 1, stretches).permuted(interleaved), shape).sliced(rank - 1, 0, width);
}

}  // namespace netc::engine
