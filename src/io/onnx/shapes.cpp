#include "io/onnx/shapes.h"

#include <array>
#include <span>

#include "base/text.h"

namespace netc::onnx {

Shapes::Shapes(Graph& graph, const Program& program, Formulas formulas)
    : graph_(graph), formulas_(std::move(formulas)) {
  graph.scope = "sizes";
  const auto measure = [&](const Port& input, Index axis) {
    return graph.add("Shape", {input.name}, {{"start", axis}, {"end", axis + 1}});
  };
  const Index multiple = program.type(program.inputs[0].value).shape[0];
  batch_ = measure(program.inputs[0], 0);
  if (multiple != 1) batch_ = graph.add("Div", {batch_, graph.integers({multiple})});
  for (const Port& input : program.inputs) {
    for (Index axis = 1; axis < std::ssize(of(input.value)); ++axis) {
      const Extent extent = of(input.value)[axis];
      if (!extent.is_fixed() && !elements_.contains(extent)) elements_[extent] = measure(input, axis);
    }
  }
}

Name Shapes::vector(const Extents& extents, bool batched) {
  Names parts;
  auto next = extents.begin();
  if (batched) {
    const Index multiple = next++->offset;
    parts.push_back(multiple == 1 ? batch_ : graph_.add("Mul", {batch_, graph_.integers({multiple})}));
  }
  while (next != extents.end() || parts.empty()) {
    if (next != extents.end() && !next->is_fixed()) {
      parts.push_back(element(*next++));
      continue;
    }
    Shape numbers;
    for (; next != extents.end() && next->is_fixed(); ++next) numbers.push_back(next->offset);
    parts.push_back(graph_.integers(numbers));
  }
  return parts.size() == 1 ? parts[0] : graph_.add("Concat", parts, {{"axis", Index{0}}});
}

Name Shapes::scalar(Extent extent) {
  if (extent.is_fixed()) return graph_.scalar(static_cast<double>(extent.offset), DType::Int64);
  return graph_.add("Squeeze", {element(extent), graph_.integers({0})});
}

Name Shapes::element(Extent extent) {
  if (extent.is_fixed()) return graph_.integers({extent.offset});
  if (const auto known = elements_.find(extent); known != elements_.end()) return known->second;
  const Extent alone = Algebra::of(extent.term);
  if (extent == alone) {
    constexpr std::array kOperators{"", "Add", "Mul", "Max", "Div"};  // Named sizes are known from the start.
    const Term& term = algebra().terms()[extent.term];
    return elements_[extent] = graph_.add(kOperators[term.kind], {element(term.a), element(term.b)});
  }
  Name name = element(alone);
  if (extent.scale != 1) name = graph_.add("Mul", {name, element(extent.scale)});
  if (extent.offset != 0) name = graph_.add("Add", {name, element(extent.offset)});
  return elements_[extent] = name;
}

std::vector<Dimension> Shapes::dimensions(ValueId value) const {
  const Extents& extents = of(value);
  std::vector<Dimension> result{extents[0] == 1 ? "B" : formatted("{}*B", extents[0].offset)};
  for (const Extent extent : std::span(extents).subspan(1)) {
    result.push_back(extent.is_fixed() ? Dimension(extent.offset) : Dimension(formulas_.algebra.text(extent)));
  }
  return result;
}

}  // namespace netc::onnx
