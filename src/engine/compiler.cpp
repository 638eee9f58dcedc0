#include "engine/compiler.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/diagnostic.h"
#include "base/system.h"
#include "engine/arena.h"
#include "engine/copy.h"
#include "engine/fold.h"
#include "engine/steps/attention.h"
#include "engine/steps/convert.h"
#include "engine/steps/gather.h"
#include "engine/steps/grid_sample.h"
#include "engine/steps/matmul.h"
#include "engine/steps/resample.h"
#include "engine/steps/route.h"
#include "engine/steps/scan.h"
#include "engine/steps/statistics.h"
#include "program/costs.h"

namespace netc::engine {
namespace {

/// Half-precision values are kept as float32 between steps.
DType working_type(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype; }

void require_memory(Index floats, std::string_view what) {
  constexpr Index kSurelyFits = 16 << 20;
  if (floats <= kSurelyFits) return;
  const Index most = usable_memory();
  if (floats > most / static_cast<Index>(sizeof(float))) {
    fail(Code::Resource, "this run cannot fit in memory: {} need {} MiB, and there are {} MiB", what,
         ceil_div(floats, 1 << 18), most >> 20);
  }
}

std::vector<ValueId> first_readers(const Program& program, const std::vector<int>& uses) {
  std::vector<ValueId> readers(uses.size(), -1);
  for (auto id = static_cast<ValueId>(uses.size()); id-- > 0;) {
    if (uses[id] == 0) continue;
    for (const ValueId operand : program.instructions[id].operands) readers[operand] = id;
  }
  return readers;
}

/// A lower bound, so that the hopeless is refused before any work.
Index least_floats(const Program& program, const std::vector<int>& uses, Index examples) {
  Index weights = 0;
  Index largest = 0;
  for (size_t id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) continue;
    const Instruction& instruction = program.instructions[id];
    const Index count = element_count(instruction.type.shape);
    if (is_any_of<prim::Weight>(instruction.primitive)) {
      weights = checked_add(weights, count);
    } else if (instruction.type.batched || !is_view(instruction.primitive)) {
      largest = std::max(largest, checked_multiply(count, instruction.type.batched ? examples : 2));
    }
  }
  return checked_add(weights, largest);
}

}  // namespace

Plan Compiler::compile(const Program& program, const WeightLoader& weights, Index batch,
                       const kernels::Kernels& kernels) {
  Plan plan{.kernels = &kernels};
  Compiler compiler(program, weights, std::max<Index>(batch, 1), plan);
  compiler.emit_inputs();
  for (ValueId id = 0; id < std::ssize(program.instructions); ++id) {
    if (compiler.uses_[id] > 0 && !compiler.done_[id] && !compiler.is_deferred(id)) compiler.emit(id);
  }
  compiler.emit_outputs();
  lay_out_arena(plan);
  require_memory(plan.arena_floats, "the values between its layers");
  return plan;
}

Compiler::Compiler(const Program& program, const WeightLoader& weights, Index batch, Plan& plan)
    : program_(program),
      weights_(weights),
      plan_(plan),
      planner_(plan),
      uses_(use_counts(program)),
      reader_(first_readers(program, uses_)),
      views_(uses_.size()),
      done_(uses_.size()) {
  require_memory(least_floats(program, uses_, mixes_samples(program) ? batch : 1), "its weights and its largest value");
  tuning_ = tune(program, uses_, batch, *plan.kernels);
  plan.tile = tuning_.tile;
  plan.tile_cycles = tuning_.tile_cycles;
}

Shape Compiler::tile_shape(ValueId id) const {
  Shape shape = program_.type(id).shape;
  if (program_.type(id).batched) shape[0] = checked_multiply(shape[0], plan_.tile);
  return shape;
}

Tensor Compiler::constant(ValueId id) const { return fold(program_, weights_, id); }

bool Compiler::is_deferred(ValueId id) const {
  const Instruction& instruction = program_.instructions[id];
  return !instruction.type.batched || is_view(instruction.primitive) || is_deferred_assembly(id);
}

bool Compiler::is_ready(ValueId id) const {
  while (!done_[id] && program_.type(id).batched) {
    if (!is_view(program_.instructions[id].primitive)) return false;
    id = program_.instructions[id].operands[0];
  }
  return true;
}

const View& Compiler::view(ValueId id) {
  // Without recursion, since a script may chain thousands of views.
  std::vector<ValueId> missing;
  for (ValueId at = id; !views_[at]; at = program_.instructions[at].operands[0]) {
    missing.push_back(at);
    if (!program_.type(at).batched || assembly_axis(at)) break;
  }
  for (const ValueId at : std::views::reverse(missing)) {
    const Instruction& instruction = program_.instructions[at];
    if (!instruction.type.batched || assembly_axis(at)) {
      views_[at] = instruction.type.batched ? emit_assembly(at) : planner_.constant(constant(at));
      continue;
    }
    const View source = views_[instruction.operands[0]].value();
    const Shape shape = tile_shape(at);
    if (const auto* permute = std::get_if<prim::Permute>(&instruction.primitive)) {
      views_[at] = source.permuted(permute->axes);
    } else if (const auto* slice = std::get_if<prim::Slice>(&instruction.primitive)) {
      views_[at] = source.sliced(slice->axis, slice->start * (slice->axis == 0 ? plan_.tile : 1), shape[slice->axis]);
    } else {
      views_[at] =
          is_any_of<prim::Broadcast>(instruction.primitive) ? source.broadcast(shape) : planner_.reshape(source, shape);
    }
  }
  return views_[id].value();
}

std::vector<View> Compiler::views(const std::vector<ValueId>& ids) {
  std::vector<View> result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(view(id));
  return result;
}

void Compiler::emit_inputs() {
  for (int index = 0; index < std::ssize(program_.inputs); ++index) {
    const ValueId id = program_.inputs[index].value;
    const Type& type = program_.type(id);
    plan_.inputs.push_back({element_count(type.shape) / type.shape[0] * size_of(type.dtype), type.shape[0]});
    View port = planner_.port(Buffer::Input, index, tile_shape(id));
    if (working_type(type.dtype) != type.dtype && uses_[id] > 0) {
      const View narrow = std::exchange(port, planner_.allocate(port.shape));
      emit_convert(planner_, narrow, type.dtype, port, DType::Float32);
    }
    views_[id] = port;
    done_[id] = true;
  }
}

void Compiler::emit_outputs() {
  for (int index = 0; index < std::ssize(program_.outputs); ++index) {
    const ValueId id = program_.outputs[index].value;
    const Type& type = program_.type(id);
    plan_.outputs.push_back({element_count(type.shape) / type.shape[0] * size_of(type.dtype), type.shape[0]});
    const View result = view(id);
    const DType working = working_type(type.dtype);
    if (working == type.dtype && planner_.adopt_as_output(result, working, index)) continue;
    const View port = planner_.port(Buffer::Output, index, result.shape);
    if (type.dtype == DType::Float32) {
      planner_.copy(result, port);
    } else {
      emit_convert(planner_, planner_.dense(result), working, port, type.dtype);
    }
  }
}

void Compiler::take_in(ValueId id) {
  newest_ = id;
  done_[id] = true;
  const int node = program_.instructions[id].node;
  if (node >= 0 && (nodes_.empty() || nodes_.back() != node)) nodes_.push_back(node);
}

std::optional<Compiler::Follower> Compiler::follower() const {
  const ValueId id = reader_[newest_];
  if (uses_[newest_] != 1 || id < 0) return std::nullopt;
  const Instruction& instruction = program_.instructions[id];
  const auto* map = std::get_if<prim::Map>(&instruction.primitive);
  if (map == nullptr || instruction.type.shape != program_.type(newest_).shape) return std::nullopt;
  Follower next{id, *map, 0, instruction.operands};
  const auto position = std::ranges::find(next.others, newest_);
  next.position = position - next.others.begin();
  next.others.erase(position);
  const auto usable = [&](ValueId other) {
    return is_ready(other) && working_type(program_.type(other).dtype) == DType::Float32;
  };
  return std::ranges::all_of(next.others, usable) ? std::optional(next) : std::nullopt;
}

void Compiler::emit(ValueId id) {
  const size_t first_step = plan_.steps.size();
  nodes_.clear();
  take_in(id);
  View result = emit_primitive(id);
  views_[newest_] = std::move(result);

  std::vector<Step*> products;
  for (size_t step = first_step; step < plan_.steps.size(); ++step) {
    plan_.steps[step].nodes = nodes_;
    if (plan_.steps[step].multiplies) products.push_back(&plan_.steps[step]);
  }
  const auto macs = static_cast<double>(macs_of(program_, program_.instructions[id]));
  for (Step* step : products) step->macs = macs / static_cast<double>(products.size());
}

View Compiler::emit_primitive(ValueId id) {
  const Instruction& instruction = program_.instructions[id];
  const Primitive& primitive = instruction.primitive;
  const std::vector<ValueId>& operands = instruction.operands;
  const Shape shape = tile_shape(id);
  if (auto layer = as_layer(program_, instruction)) return emit_layer(id, std::move(*layer));
  if (is_any_of<prim::Map>(primitive)) return emit_map(id);
  if (is_any_of<prim::Cast>(primitive)) return emit_cast(instruction, shape);
  if (is_any_of<prim::Scan>(primitive)) return emit_scan(planner_, views(operands));
  if (assembly_axis(id)) return emit_assembly(id);
  if (is_any_of<prim::Gather>(primitive)) return emit_gather(instruction, shape);
  if (is_any_of<prim::MatMul>(primitive)) {
    return emit_matmul(planner_, view(operands[0]), view(operands[1]), instruction.type.dtype);
  }
  if (const auto* reduce = std::get_if<prim::Reduce>(&primitive)) {
    return emit_reduce(planner_, *reduce, view(operands[0]));
  }
  if (const auto* pool = std::get_if<prim::Pool>(&primitive)) {
    return emit_pool(planner_, *pool, view(operands[0]), shape);
  }
  if (const auto* attention = std::get_if<prim::Attention>(&primitive)) {
    return emit_attention(planner_, *attention, views(operands));
  }
  if (const auto* normalize = std::get_if<prim::Normalize>(&primitive)) {
    return finish_chain(emit_normalize(planner_, *normalize, view(operands[0])));
  }
  if (const auto* sample = std::get_if<prim::Sample>(&primitive)) {
    if (operands.size() == 1) return emit_resize(planner_, *sample, view(operands[0]), shape);
    return emit_grid_sample(planner_, *sample, view(operands[0]), view(operands[1]));
  }
  return emit_route(planner_, std::get<prim::Route>(primitive), view(operands[0]), view(operands[1]),
                    [&](size_t operand) { return constant(operands[operand]); });
}

/// Whether this map is a last activation, whose operand lies in `order` and so needs transposing for the caller anyway.
bool Compiler::activates_on_the_way_out(ValueId id, const Order& order) const {
  const Function function = std::get<prim::Map>(program_.instructions[id].primitive).function;
  if (reader_[id] >= 0 || !kernels::is_common_activation(function)) return false;
  const Shape shape = tile_shape(id);
  return Copy(dense_layout(shape, order), dense_layout(shape, row_major(shape.size()))).can_activate();
}

View Compiler::emit_map(ValueId id) {
  const Instruction& instruction = program_.instructions[id];
  const View x = view(instruction.operands[0]);
  if (instruction.operands.size() > 1 || !x.is_dense(x.order()) || !activates_on_the_way_out(id, x.order())) {
    return finish_chain(start_chain(id));
  }
  View out = planner_.allocate(x.shape);
  planner_.copy(x, out, as_stage(std::get<prim::Map>(instruction.primitive)));
  return out;
}

Chain Compiler::start_chain(ValueId id) {
  const Instruction& instruction = program_.instructions[id];
  std::vector<View> operands = views(instruction.operands);
  const Type& first = program_.type(instruction.operands[0]);
  if (first.batched && first.dtype == DType::Bool) {  // A condition.
    const View bytes = std::exchange(operands[0], planner_.allocate(operands[0].shape));
    emit_convert(planner_, bytes, DType::Bool, operands[0], DType::Float32);
  }
  return Chain(operands[0].broadcast(tile_shape(id)))
      .then(std::get<prim::Map>(instruction.primitive), {operands.begin() + 1, operands.end()});
}

View Compiler::finish_chain(Chain chain) {
  for (auto next = follower(); next && chain.has_room(); next = follower()) {
    if (activates_on_the_way_out(next->id, chain.order())) break;
    chain.then(next->map, views(next->others), next->position);
    take_in(next->id);
  }
  return chain.emit(planner_);
}

View Compiler::emit_cast(const Instruction& instruction, const Shape& shape) {
  DType from = working_type(program_.type(instruction.operands[0]).dtype);
  View value = view(instruction.operands[0]);
  for (const DType to : {instruction.type.dtype, working_type(instruction.type.dtype)}) {
    if (to == from) continue;
    const View source = planner_.dense(value);
    value = planner_.allocate(shape, to);
    emit_convert(planner_, source, std::exchange(from, to), value, to);
  }
  return value;
}

View Compiler::emit_gather(const Instruction& instruction, const Shape& shape) {
  const ValueId table = instruction.operands[0];
  const ValueId indices = instruction.operands[1];
  const std::string node = instruction.node < 0 ? "" : program_.nodes[instruction.node];
  if (!program_.type(table).batched) return emit_lookup(planner_, constant(table), view(indices), shape, node);
  return emit_pick(planner_, view(table), view(indices), shape, node);
}

}  // namespace netc::engine
