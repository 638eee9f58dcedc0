#include "engine/pack.h"

#include "base/text.h"
#include "engine/steps/gather.h"
#include "program/functions.h"

namespace netc::engine {
namespace {

/// From PyTorch's layout, or for a linear layer from [inputs, outputs], to that of Filter::load.
Tensor as_filter(const Tensor& weight, const Layer& layer) {
  View view = layout_of(weight);
  if (layer.is_linear()) {
    const auto& [y, x] = layer.parts[0];
    view = view.permuted({1, 0})
               .reshaped({1, layer.out_channels, layer.in_channels, y.window.taps, x.window.taps})
               .value();
  } else {
    if (view.rank() == 3) view = view.split(2, 1);
    view = view.split(0, layer.groups);
    if (layer.kind == Layer::TransposedConv) view = view.permuted({0, 2, 1, 3, 4});
  }
  return as_strided(weight, view);
}

/// The taps of one subconvolution.
Filter part_of(const Filter& whole, const Subconvolution& part) {
  const auto name = [](const Subgrid& axis) {
    return formatted("{}:{}:{}", axis.first_tap, axis.window.taps, axis.tap_step);
  };
  const auto load = [&whole, part] {
    const Tensor weight = whole.load();
    return as_strided(weight, layout_of(weight)
                                  .sliced(3, part.y.first_tap, part.y.window.taps, part.y.tap_step)
                                  .sliced(4, part.x.first_tap, part.x.window.taps, part.x.tap_step));
  };
  return {formatted("{}, taps {} by {}", whole.identity, name(part.y), name(part.x)), load, whole.scale};
}

class Packer {
 public:
  Packer(const Program& program, const Constants& constants, const Machine& machine, WeightStore& store, bool forced)
      : program_(program), constants_(constants), kernels_(*machine.kernels), store_(store), forced_(forced) {}

  PackedGroup pack_group(const Group& group, LayerChoice& choice, Index tile) {
    const auto& [primitive, operands, type, node] = program_.instructions[group.head];
    if (group.layer) return pack_layer(group, choice, tile);
    if (const auto* route = std::get_if<prim::Route>(&primitive)) return pack_experts(*route, operands);
    if (is_any_of<prim::Gather>(primitive) && !program_.type(operands[0]).batched) {
      const auto load = [&](ConstantMemory&) { return as_lookup_table(constants_.fold(operands[0])); };
      return store_.find_or_pack({identity_of(program_, operands[0]), "table"}, load);
    }
    return {};
  }

 private:
  PackedLayer pack_layer(const Group& group, LayerChoice& choice, Index tile) {
    const Layer& layer = *group.layer;
    std::optional<Tensor> loaded;
    const auto load = [&] {
      if (!loaded) loaded = as_filter(constants_.fold(layer.weight), layer);
      return *loaded;
    };
    Filter whole{.identity = formatted("{} as kind {} of {} by {}", identity_of(program_, layer.weight),
                                       static_cast<int>(layer.kind), layer.groups, layer.in_channels),
                 .load = load};
    std::vector<float> bias(layer.groups * layer.out_channels);
    for (const FusedMap& fused : group.epilogues) {
      if (fused.role == FusedMap::Affine) fold_affine(fused, whole.scale, bias);
    }

    PackedLayer packed{.bias = pack_bias(store_, bias)};
    for (size_t index = 0; index < layer.parts.size(); ++index) {
      const ConvShape shape = layer.shape(tile, layer.parts[index]);
      Method& method = choice.methods[index];
      if (const auto* tiles = std::get_if<method::Winograd>(&method); tiles != nullptr && !forced_) {
        const WinogradShape form = WinogradShape::of(shape, *tiles).value();
        if (!passes_ordinary_data(measure_filter(store_, whole), shape, form)) method = method::Direct{};
      }
      packed.filters.push_back(pack_part(whole, part_of(whole, layer.parts[index]), method, shape, choice.lanes));
    }
    return packed;
  }

  PackedFilter pack_part(const Filter& whole, const Filter& part, const Method& method, const ConvShape& shape,
                         ImageAxis lanes) {
    if (const auto* direct = std::get_if<method::Direct>(&method)) {
      return &pack_panels(store_, kernels_, part, direct->keeps_16_bits);
    }
    if (std::holds_alternative<method::Depthwise>(method)) return &pack_depthwise(store_, kernels_, part);
    if (std::holds_alternative<method::Bfloat16Dot>(method)) return &pack_bfloat16_pairs(store_, kernels_, part);
    if (std::holds_alternative<method::InnerProduct>(method)) return &pack_balanced(store_, kernels_, part);
    const WinogradShape form = WinogradShape::of(shape, std::get<method::Winograd>(method)).value();
    return GuardedWinogradFilter{.form = form,
                                 .tiles = &pack_winograd(store_, kernels_, part, shape, form, lanes),
                                 .bounds = &measure_filter(store_, whole),
                                 .direct = &pack_panels(store_, kernels_, part)};
  }

  /// (x w + bias) * c is x (w c) + bias * c, and likewise for the other three functions.
  void fold_affine(const FusedMap& fused, std::vector<float>& scale, std::vector<float>& bias) const {
    const std::vector<float> values = constants_.floats(fused.others[0]);
    const bool scales = fused.map.function == Function::Multiply || fused.map.function == Function::Divide;
    if (scales) scale.resize(bias.size(), 1);
    for (size_t channel = 0; channel < bias.size(); ++channel) {
      const double value = values[values.size() == 1 ? 0 : channel];
      bias[channel] = static_cast<float>(apply(fused.map, bias[channel], value));
      if (scales) scale[channel] = static_cast<float>(apply(fused.map, scale[channel], value));
    }
  }

  Experts pack_experts(const prim::Route& route, const std::vector<ValueId>& operands) {
    const size_t roles = route.gated ? 3 : 2;
    const size_t per_layer = route.biased ? 2 : 1;
    Experts experts;
    for (size_t role = 0; role < roles; ++role) {
      for (size_t operand = 2 + role * per_layer; operand < operands.size(); operand += roles * per_layer) {
        const ValueId weight = operands[operand];
        const Shape& shape = program_.type(weight).shape;
        const auto load = [&] {
          const Tensor matrix = constants_.fold(weight);
          return as_strided(matrix, layout_of(matrix).reshaped({1, shape[0], shape[1], 1, 1}).value());
        };
        const std::vector<float> bias =
            route.biased ? constants_.floats(operands[operand + 1]) : std::vector<float>(shape[0]);
        const PanelFilter& filter = pack_panels(store_, kernels_, {identity_of(program_, weight), load});
        experts[role].push_back({&filter, pack_bias(store_, bias)});
      }
    }
    return experts;
  }

  const Program& program_;
  const Constants& constants_;
  const kernels::Kernels& kernels_;
  WeightStore& store_;
  bool forced_;
};

}  // namespace

std::vector<PackedGroup> pack(const Program& program, const std::vector<Group>& groups, Schedule& schedule,
                              const Constants& constants, const Machine& machine, WeightStore& store, bool forced) {
  Packer packer(program, constants, machine, store, forced);
  std::vector<PackedGroup> packed;
  packed.reserve(groups.size());
  for (size_t index = 0; index < groups.size(); ++index) {
    packed.push_back(packer.pack_group(groups[index], schedule.layers[index], schedule.tile));
  }
  return packed;
}

}  // namespace netc::engine
