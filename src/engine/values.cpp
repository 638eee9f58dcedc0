#include "engine/values.h"

#include "engine/layers/layer.h"
#include "engine/steps/assemble.h"

namespace netc::engine {

DType working_type(DType dtype) { return is_float(dtype) ? DType::Float32 : dtype; }

Shape Values::tile_shape(ValueId id) const {
  Shape shape = program_.type(id).shape;
  if (program_.type(id).batched) shape[0] = checked_multiply(shape[0], plan_.tile);
  return shape;
}

const View& Values::get(ValueId id) {
  // Without recursion, since a script may chain thousands of views.
  std::vector<ValueId> wanted{id};
  while (!wanted.empty()) {
    const ValueId next = wanted.back();
    const size_t waiting = wanted.size();
    if (!views_[next] && !program_.type(next).batched) views_[next] = make_constant(next);
    if (!views_[next]) {
      for (const ValueId operand : program_.instructions[next].operands) {
        if (!views_[operand]) wanted.push_back(operand);
      }
      if (wanted.size() > waiting) continue;
      const size_t first_step = plan_.steps.size();
      views_[next] = rearrange(next);
      attribute(first_step, {next});
    }
    wanted.pop_back();
  }
  return views_[id].value();
}

std::vector<View> Values::get(const std::vector<ValueId>& ids) {
  std::vector<View> views;
  views.reserve(ids.size());
  for (const ValueId id : ids) views.push_back(get(id));
  return views;
}

void Values::attribute(size_t first_step, const std::vector<ValueId>& ids) {
  std::vector<int> nodes;
  for (const ValueId id : ids) {
    const int node = program_.instructions[id].node;
    if (node >= 0 && (nodes.empty() || nodes.back() != node)) nodes.push_back(node);
  }
  for (size_t step = first_step; step < plan_.steps.size(); ++step) {
    if (plan_.steps[step].nodes.empty()) plan_.steps[step].nodes = nodes;
  }
}

View Values::make_constant(ValueId id) {
  const Type& type = program_.type(id);
  const DType dtype = working_type(type.dtype);
  const auto pack = [&](ConstantMemory& memory) {
    const Tensor folded = constants_.fold(id);
    const Tensor dense = to_row_major(folded, folded.dtype);
    const Index count = element_count(type.shape);
    float* const packed = memory.allocate(ceil_div(count * size_of(dtype), sizeof(float)));
    convert(dense.dtype, dense.data.get(), dtype, packed, count);
    return packed;
  };
  const void* const data = store_.find_or_pack({identity_of(program_, id), "plain"}, pack, ConstantMemory::Exact);
  const auto [entry, is_new] = constant_views_.try_emplace(data);
  if (is_new) entry->second = planner_.constant(data, type.shape, dtype);
  return entry->second;
}

View Values::rearrange(ValueId id) {
  const auto& [primitive, operands, type, node] = program_.instructions[id];
  const View& x = views_[operands[0]].value();
  const Shape shape = tile_shape(id);
  if (const auto* permute = std::get_if<prim::Permute>(&primitive)) return x.permuted(permute->axes);
  if (const auto* slice = std::get_if<prim::Slice>(&primitive)) {
    return x.sliced(slice->axis, slice->start * (slice->axis == 0 ? plan_.tile : 1), shape[slice->axis]);
  }
  if (is_any_of<prim::Broadcast>(primitive)) return x.broadcast(shape);
  if (is_any_of<prim::Reshape>(primitive)) return planner_.reshape(x, shape);
  if (const auto* concat = std::get_if<prim::Concat>(&primitive)) {
    return emit_concat(planner_, get(operands), concat->axis, shape);
  }
  if (const auto* pad = std::get_if<prim::Pad>(&primitive)) return emit_pad(planner_, *pad, x, shape);
  return emit_repeat(planner_, x, repeats_of(program_, id).value(), shape);
}

}  // namespace netc::engine
