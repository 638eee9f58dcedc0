#include "engine/fuse.h"

#include <algorithm>

namespace netc::engine {
namespace {

/// For each value, the instruction that reads it, if that is the only use of it. Otherwise -1.
std::vector<ValueId> sole_readers(const Program& program, const std::vector<int>& uses) {
  std::vector<ValueId> readers(uses.size(), -1);
  for (ValueId id = 0; id < std::ssize(uses); ++id) {
    if (uses[id] == 0) continue;
    for (const ValueId operand : program.instructions[id].operands) {
      if (uses[operand] == 1) readers[operand] = id;
    }
  }
  return readers;
}

bool is_affine(const Program& program, const FusedMap& fused, const Layer& layer) {
  if (fused.others.size() != 1) return false;
  const bool commutes = fused.map.function == Function::Add || fused.map.function == Function::Multiply;
  const Type& other = program.type(fused.others[0]);
  if (other.batched || (!commutes && fused.position != 0)) return false;
  const Index rank = std::ssize(program.type(fused.id).shape);
  const Index channel_axis = std::ssize(other.shape) - rank + layer.channel_axis(static_cast<int>(rank));
  const Index count = element_count(other.shape);
  return count == 1 || (channel_axis >= 0 && other.shape[channel_axis] == count);
}

bool is_residual(const Program& program, const FusedMap& fused) {
  if (fused.map.function != Function::Add && fused.map.function != Function::Multiply) return false;
  const Type& other = program.type(fused.others[0]);
  return other.batched && other.shape == program.type(fused.id).shape;
}

void assign_roles(const Program& program, const Layer& layer, std::vector<FusedMap>& epilogues) {
  auto next = epilogues.begin();
  for (; next != epilogues.end() && is_affine(program, *next, layer); ++next) next->role = FusedMap::Affine;
  if (next != epilogues.end() && is_residual(program, *next)) {
    next->role = FusedMap::Residual;
    ++next;
  }
  if (next != epilogues.end() && (next->map.function == Function::Clamp || next->map.function == Function::HardSwish)) {
    next->role = FusedMap::Clamp;
  }
}

class Fuser {
 public:
  explicit Fuser(const Program& program)
      : program_(program), uses_(use_counts(program)), readers_(sole_readers(program, uses_)), fused_(uses_.size()) {}

  std::vector<Group> groups() {
    std::vector<Group> groups;
    for (ValueId id = 0; id < std::ssize(uses_); ++id) {
      const Instruction& instruction = program_.instructions[id];
      const bool computes =
          instruction.type.batched && !instruction.operands.empty() && !is_rearrangement(program_, id);
      if (computes && uses_[id] > 0 && !fused_[id]) groups.push_back(group_from(id));
    }
    return groups;
  }

 private:
  Group group_from(ValueId head) {
    Group group{head, as_layer(program_, head)};
    while (const std::optional<FusedMap> next = next_epilogue(group)) group.epilogues.push_back(*next);
    for (const FusedMap& fused : group.epilogues) fused_[fused.id] = true;
    if (group.layer) assign_roles(program_, *group.layer, group.epilogues);
    return group;
  }

  [[nodiscard]] std::optional<FusedMap> next_epilogue(const Group& group) const {
    const ValueId result = group.result();
    const ValueId reader = readers_[result];
    if (reader < 0 || !is_float(program_.type(result).dtype)) return std::nullopt;
    const Instruction& instruction = program_.instructions[reader];
    const auto* map = std::get_if<prim::Map>(&instruction.primitive);
    if (map == nullptr || instruction.type.shape != program_.type(result).shape) return std::nullopt;

    FusedMap fused{reader, *map, 0, instruction.operands};
    const auto position = std::ranges::find(fused.others, result);
    fused.position = position - fused.others.begin();
    fused.others.erase(position);
    const auto usable = [&](ValueId other) {
      return is_ready(other, group.head) && is_float(program_.type(other).dtype);
    };
    return std::ranges::all_of(fused.others, usable) ? std::optional(fused) : std::nullopt;
  }

  /// Whether the groups before that of `head` provide this value, or what it is a view of.
  [[nodiscard]] bool is_ready(ValueId id, ValueId head) const {
    while (id >= head && !fused_[id] && program_.type(id).batched) {
      const Instruction& instruction = program_.instructions[id];
      if (!is_view(instruction.primitive)) return is_any_of<prim::Input>(instruction.primitive);
      id = instruction.operands[0];
    }
    return true;
  }

  const Program& program_;
  std::vector<int> uses_;
  std::vector<ValueId> readers_;
  std::vector<bool> fused_;  // Whether an earlier group has it as an epilogue.
};

}  // namespace

std::vector<Group> fuse(const Program& program) { return Fuser(program).groups(); }

bool is_rearrangement(const Program& program, ValueId value) {
  const Primitive& primitive = program.instructions[value].primitive;
  return is_view(primitive) || is_any_of<prim::Concat, prim::Pad>(primitive) || repeats_of(program, value).has_value();
}

}  // namespace netc::engine
