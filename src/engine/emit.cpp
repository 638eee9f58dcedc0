#include "engine/emit.h"

#include <span>

#include "engine/arena.h"
#include "engine/copy.h"
#include "engine/emit_layer.h"
#include "engine/steps/attention.h"
#include "engine/steps/convert.h"
#include "engine/steps/gather.h"
#include "engine/steps/grid_sample.h"
#include "engine/steps/matmul.h"
#include "engine/steps/resample.h"
#include "engine/steps/scan.h"
#include "engine/steps/statistics.h"
#include "program/costs.h"

namespace netc::engine {
namespace {

BatchLayout batch_layout(const Type& type) {
  return {.example_bytes = element_count(type.shape) / type.shape[0] * size_of(type.dtype), .parts = type.shape[0]};
}

class Emitter {
 public:
  Emitter(const Program& program, const Schedule& schedule, const Constants& constants, const Machine& machine,
          WeightStore& store, Plan& plan)
      : program_(program),
        schedule_(schedule),
        plan_(plan),
        planner_(plan, machine),
        values_(program, constants, store, plan, planner_),
        uses_(use_counts(program)),
        is_output_(uses_.size()) {
    for (const Port& port : program.outputs) is_output_[port.value] = true;
  }

  void emit_inputs() {
    for (int index = 0; index < std::ssize(program_.inputs); ++index) {
      const ValueId id = program_.inputs[index].value;
      const Type& type = program_.type(id);
      plan_.inputs.push_back(batch_layout(type));
      const View port = planner_.port(Buffer::Input, index, values_.tile_shape(id), type.dtype);
      if (uses_[id] > 0) values_.set(id, converted(planner_, port, working_type(type.dtype)));
    }
  }

  void emit_outputs() {
    for (int index = 0; index < std::ssize(program_.outputs); ++index) {
      const ValueId id = program_.outputs[index].value;
      const Type& type = program_.type(id);
      plan_.outputs.push_back(batch_layout(type));
      const View result = values_.get(id);
      if (result.dtype == type.dtype && planner_.adopt_as_output(result, index)) continue;
      const View port = planner_.port(Buffer::Output, index, result.shape, type.dtype);
      if (result.dtype == type.dtype) {
        planner_.copy(result, port);
      } else {
        emit_convert(planner_, planner_.dense(result), port);
      }
    }
  }

  void emit_group(const Group& group, const LayerChoice& choice, const PackedGroup& packed) {
    const size_t first_step = plan_.steps.size();
    std::vector<ValueId> done{group.head};
    for (const FusedMap& fused : std::span(group.epilogues).first(choice.absorbed)) done.push_back(fused.id);
    Chain chain = group.layer
                      ? Chain(emit_layer(planner_, values_, group, schedule_, choice, std::get<PackedLayer>(packed)))
                      : emit_head(group.head, packed);
    values_.attribute(first_step, done);
    share_out_macs(first_step, group.head);

    if (chain.is_empty()) done.clear();
    const size_t first_map_step = plan_.steps.size();
    for (const FusedMap& fused : std::span(group.epilogues).subspan(choice.absorbed)) {
      if (!chain.has_room()) chain = Chain(chain.emit(planner_));
      append(chain, fused);
      done.push_back(fused.id);
    }
    values_.set(group.result(), chain.emit(planner_));
    values_.attribute(first_map_step, done);
  }

 private:
  /// A head that ends in elementwise work leaves that in the chain, for its epilogues to join.
  Chain emit_head(ValueId id, const PackedGroup& packed) {
    const auto& [primitive, operands, type, node] = program_.instructions[id];
    if (const auto* map = std::get_if<prim::Map>(&primitive)) {
      Chain chain(floats(operands[0]).broadcast(values_.tile_shape(id)));
      append(chain, {.id = id, .map = *map, .position = 0, .others = {operands.begin() + 1, operands.end()}});
      return chain;
    }
    if (const auto* normalize = std::get_if<prim::Normalize>(&primitive)) {
      return emit_normalize(planner_, *normalize, values_.get(operands[0]));
    }
    return Chain(emit_primitive(id, packed));
  }

  View emit_primitive(ValueId id, const PackedGroup& packed) {
    const auto& [primitive, operands, type, node] = program_.instructions[id];
    const Shape shape = values_.tile_shape(id);
    const std::string node_name = node < 0 ? "" : program_.nodes[node];
    if (const auto* table = std::get_if<Tensor>(&packed)) {
      return emit_lookup(planner_, *table, values_.get(operands[1]), shape, node_name);
    }
    if (const auto* route = std::get_if<prim::Route>(&primitive)) {
      const std::vector<View> in = values_.get({operands[0], operands[1]});
      return emit_route(planner_, *route, in[0], in[1], std::get<Experts>(packed));
    }
    const std::vector<View> in = values_.get(operands);
    if (is_any_of<prim::Cast>(primitive)) {  // A 16-bit float really rounds, on its way back to float32.
      return converted(planner_, converted(planner_, in[0], type.dtype), working_type(type.dtype));
    }
    if (is_any_of<prim::Scan>(primitive)) return emit_scan(planner_, in);
    if (is_any_of<prim::Gather>(primitive)) return emit_pick(planner_, in[0], in[1], shape, node_name);
    if (is_any_of<prim::MatMul>(primitive)) return emit_matmul(planner_, in[0], in[1], type.dtype);
    if (const auto* reduce = std::get_if<prim::Reduce>(&primitive)) return emit_reduce(planner_, *reduce, in[0]);
    if (const auto* pool = std::get_if<prim::Pool>(&primitive)) return emit_pool(planner_, *pool, in[0], shape);
    if (const auto* attention = std::get_if<prim::Attention>(&primitive)) {
      return emit_attention(planner_, *attention, in);
    }
    const auto& sample = std::get<prim::Sample>(primitive);
    return in.size() == 1 ? emit_resize(planner_, sample, in[0], shape)
                          : emit_grid_sample(planner_, sample, in[0], in[1]);
  }

  void append(Chain& chain, const FusedMap& fused) {
    if (activates_on_the_way_out(fused, chain)) {
      const View x = planner_.dense(chain.emit(planner_), chain.order());
      const View out = planner_.allocate(x.shape);
      planner_.copy(x, out, as_stage(fused.map));
      chain = Chain(out);
      return;
    }
    std::vector<View> others;
    others.reserve(fused.others.size());
    for (const ValueId other : fused.others) others.push_back(floats(other));
    chain.then(fused.map, others, fused.position);
  }

  /// Whether this is a network's last activation, on a value that must be transposed for the caller anyway.
  [[nodiscard]] bool activates_on_the_way_out(const FusedMap& fused, const Chain& chain) const {
    if (!is_output_[fused.id] || uses_[fused.id] > 1 || !kernels::is_common_activation(fused.map.function)) {
      return false;
    }
    const Shape shape = values_.tile_shape(fused.id);
    return Copy(dense_layout(shape, chain.order()), dense_layout(shape, row_major(shape.size()))).can_activate();
  }

  /// Elementwise functions read a condition as floats too.
  View floats(ValueId id) { return converted(planner_, values_.get(id), DType::Float32); }

  void share_out_macs(size_t first_step, ValueId head) {
    const std::span<Step> steps = std::span(plan_.steps).subspan(first_step);
    const auto products = std::ranges::count(steps, true, &Step::multiplies);
    const auto macs = static_cast<double>(macs_of(program_, program_.instructions[head]));
    for (Step& step : steps) step.macs = step.multiplies ? macs / static_cast<double>(products) : 0;
  }

  const Program& program_;
  const Schedule& schedule_;
  Plan& plan_;
  Planner planner_;
  Values values_;
  std::vector<int> uses_;
  std::vector<bool> is_output_;
};

}  // namespace

Plan emit(const Program& program, const std::vector<Group>& groups, const Schedule& schedule,
          const std::vector<PackedGroup>& packed, const Constants& constants, const Machine& machine,
          WeightStore& store) {
  Plan plan{.tile = schedule.tile, .tile_cycles = schedule.tile_cycles};
  Emitter emitter(program, schedule, constants, machine, store, plan);
  emitter.emit_inputs();
  for (size_t index = 0; index < groups.size(); ++index) {
    emitter.emit_group(groups[index], schedule.layers[index], packed[index]);
  }
  emitter.emit_outputs();
  lay_out_arena(plan);
  return plan;
}

}  // namespace netc::engine
