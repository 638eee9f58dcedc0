#include "engine/describe.h"

#include <array>

#include "base/text.h"

namespace netc::engine {
namespace {

std::string name_of(const Method& method) {
  if (const auto* tiles = std::get_if<method::Winograd>(&method)) {
    return formatted("winograd {}x{}", tiles->two_axes ? tiles->size : 1, tiles->size);
  }
  if (std::holds_alternative<method::Depthwise>(method)) return "depthwise";
  if (std::holds_alternative<method::Bfloat16Dot>(method)) return "bfloat16 dot";
  return std::holds_alternative<method::InnerProduct>(method) ? "inner product" : "direct";
}

/// Of one that can head a group.
std::string_view name_of(const Primitive& primitive) {
  if (is_any_of<prim::Map>(primitive)) return "map";
  if (is_any_of<prim::Cast>(primitive)) return "cast";
  if (is_any_of<prim::Reduce>(primitive)) return "reduce";
  if (is_any_of<prim::Normalize>(primitive)) return "normalize";
  if (is_any_of<prim::MatMul>(primitive)) return "matmul";
  if (is_any_of<prim::Pool>(primitive)) return "pool";
  if (is_any_of<prim::Gather>(primitive)) return "gather";
  if (is_any_of<prim::Sample>(primitive)) return "sample";
  if (is_any_of<prim::Attention>(primitive)) return "attention";
  return is_any_of<prim::Scan>(primitive) ? "scan" : "route";
}

std::string describe_layer(const Layer& layer, const LayerChoice& choice) {
  constexpr std::array kKinds{"conv", "transposed conv", "linear", "flattened linear"};
  constexpr std::array kLanes{"samples", "channels", "rows", "pixels"};
  std::string methods;
  for (size_t part = 0; part < choice.methods.size(); ++part) {
    const std::string name = name_of(choice.methods[part]);
    if (part == 0 || name != name_of(choice.methods[part - 1])) methods += (part == 0 ? "" : " and ") + name;
  }
  const std::string pieces = layer.pieces.size() > 1 ? formatted(" of {} pieces", layer.pieces.size()) : "";
  return formatted("{}{} by {}, {} in lanes", kKinds[layer.kind], pieces, methods, kLanes[choice.lanes]);
}

}  // namespace

std::string describe(const Program& program, const std::vector<Group>& groups, const Schedule& schedule) {
  constexpr std::array kRoles{"affine", "residual", "clamp", "map"};
  std::string text = formatted("tile {}\n", schedule.tile);
  for (size_t index = 0; index < groups.size(); ++index) {
    const Group& group = groups[index];
    const LayerChoice& choice = schedule.layers[index];
    const Instruction& head = program.instructions[group.head];
    text += formatted("{}: {}", head.node < 0 ? "input" : program.nodes[head.node],
                      group.layer ? describe_layer(*group.layer, choice) : std::string(name_of(head.primitive)));
    for (size_t epilogue = 0; epilogue < group.epilogues.size(); ++epilogue) {
      text += formatted("{} {}", epilogue < choice.absorbed ? " +" : ", then", kRoles[group.epilogues[epilogue].role]);
    }
    text += '\n';
  }
  return text;
}

}  // namespace netc::engine
