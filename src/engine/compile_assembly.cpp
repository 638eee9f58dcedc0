// Values that are put together from parts of others: concatenations, and gathers by constant indices. Padding does
// that along one axis after another, and the parts of all of them go straight to their final place.

#include <algorithm>

#include "engine/compiler.h"

namespace netc::engine {

std::optional<int> Compiler::assembly_axis(ValueId id) const {
  const Instruction& instruction = program_.instructions[id];
  if (const auto* concat = std::get_if<prim::Concat>(&instruction.primitive)) return concat->axis;
  const auto* gather = std::get_if<prim::Gather>(&instruction.primitive);
  if (gather == nullptr) return std::nullopt;
  const Type& indices = program_.type(instruction.operands[1]);
  return !indices.batched && indices.shape.size() == 1 ? std::optional(gather->axis) : std::nullopt;
}

bool Compiler::is_deferred_assembly(ValueId id) const {
  const auto axis = assembly_axis(id);
  const ValueId reader = reader_[id];
  if (!axis || uses_[id] != 1 || reader < 0) return false;
  if (is_any_of<prim::Conv>(program_.instructions[reader].primitive)) {
    return *axis == kChannels && is_any_of<prim::Concat>(program_.instructions[id].primitive);
  }
  return assembly_axis(reader).value_or(*axis) < *axis;
}

std::vector<Compiler::Part> Compiler::parts_of(ValueId id) {
  const auto operand_parts = [&](ValueId operand) {
    if (!views_[operand] && program_.type(operand).batched && assembly_axis(operand)) return parts_of(operand);
    return std::vector{Part{view(operand), Shape(program_.type(operand).shape.size())}};
  };
  const Instruction& instruction = program_.instructions[id];
  const int axis = assembly_axis(id).value();
  std::vector<Part> parts;
  if (is_any_of<prim::Concat>(instruction.primitive)) {
    Index start = 0;
    for (const ValueId operand : instruction.operands) {
      for (Part& part : operand_parts(operand)) parts.emplace_back(std::move(part)).corner[axis] = start;
      start += tile_shape(operand)[axis];
    }
    return parts;
  }

  // Padding's indices are a few arithmetic runs, and each run is a strided view.
  const std::vector<Part> sources = operand_parts(instruction.operands[0]);
  const Tensor list = to_row_major(constant(instruction.operands[1]), DType::Int64);
  const Index* const ids = list.as<Index>();
  const Index count = list.shape[0];
  const auto continues_forwards = [&](Index at) { return at + 1 < count && ids[at + 1] == ids[at] + 1; };
  for (Index first = 0, end = 1; first < count; first = end++) {
    const Index step = end < count ? ids[end] - ids[first] : 1;
    while (end < count && ids[end] - ids[end - 1] == step && (step == 1 || !continues_forwards(end))) ++end;
    for (const Part& source : sources) {
      parts.push_back({source.view.sliced(axis, ids[first], end - first, step), source.corner});
      parts.back().corner[axis] = first;
    }
  }
  return parts;
}

View Compiler::emit_assembly(ValueId id) {
  std::vector<Part> parts = parts_of(id);
  // The largest sets the layout, and goes first: it brings in the cache lines that narrow ones share with it.
  std::ranges::stable_sort(parts, std::greater{}, [](const Part& part) { return part.view.distinct_elements(); });
  View out = planner_.allocate(tile_shape(id), parts[0].view.order());
  std::vector<Planner::Move> moves;
  for (const Part& part : parts) {
    View place = out;
    for (int axis = 0; axis < out.rank(); ++axis) place = place.sliced(axis, part.corner[axis], part.view.shape[axis]);
    moves.push_back({part.view, place});
  }
  planner_.assemble(moves, out);
  return out;
}

}  // namespace netc::engine
