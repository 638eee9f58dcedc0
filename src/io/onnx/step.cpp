#include "io/onnx/step.h"

#include <cmath>
#include <stdexcept>

#include "io/onnx/proto.h"

namespace netc::onnx {

Name Step::cast(const Name& x, DType from, DType to) const {
  return from == to ? x : add("Cast", {x}, {{"to", type_code(to)}});
}

Name Step::reshape(const Name& x, Extents shape, bool batched) const {
  if (batched) shape[0] = 0;
  return add("Reshape", {x, shapes.vector(shape)});
}

Name Step::transpose(const Name& x, const Shape& axes) const { return add("Transpose", {x}, {{"perm", axes}}); }

Name Step::unsqueeze(const Name& x, const Shape& axes) const { return add("Unsqueeze", {x, graph.integers(axes)}); }

Name Step::positions(Extent count) const {
  return add("Range", {shapes.scalar(0), shapes.scalar(count), shapes.scalar(1)});
}

Name Step::scaled(std::string_view op, const Name& x, double factor) const {
  return factor == 1 ? x : add(op, {x, graph.scalar(factor)});
}

Name Step::table(const Shape& shape, DType dtype, std::function<double(Index)> element) const {
  StoredTensor tensor{graph.new_name(), shape, dtype};
  tensor.load = [shape, element = std::move(element)] {
    Tensor values = Tensor::allocate(DType::Float64, shape);
    for (Index index = 0, count = element_count(shape); index < count; ++index) {
      values.as<double>()[index] = element(index);
    }
    return values;
  };
  return graph.initializer(std::move(tensor));
}

Name Step::apply(const prim::Map& map, const Name& x) const {
  const Attributes alpha{{"alpha", static_cast<float>(map.a)}};
  switch (map.function) {
    case Function::Clamp:
      if (map.a == 0 && map.b == HUGE_VAL) return add("Relu", {x});
      return add("Clip", {x, graph.scalar(map.a), graph.scalar(map.b)});
    case Function::LeakyRelu: return add("LeakyRelu", {x}, alpha);
    case Function::Elu: return add("Elu", {x}, alpha);
    case Function::Sigmoid: return add("Sigmoid", {x});
    case Function::Silu: return add("Mul", {x, add("Sigmoid", {scaled("Mul", x, map.a)})});
    case Function::Tanh: return add("Tanh", {x});
    case Function::Gelu: return add("Gelu", {x});
    case Function::GeluTanh: return add("Gelu", {x}, {{"approximate", "tanh"}});
    case Function::Softplus: {
      const Name sharpened = scaled("Mul", x, map.a);
      const Name smooth = scaled("Div", add("Softplus", {sharpened}), map.a);
      return add("Where", {add("Greater", {sharpened, graph.scalar(map.b)}), x, smooth});
    }
    case Function::Mish: return add("Mish", {x});
    case Function::HardSwish: return add("HardSwish", {x});
    case Function::Exp: return add("Exp", {x});
    case Function::Sqrt: return add("Sqrt", {x});
    case Function::Sin: return add("Sin", {x});
    case Function::Cos: return add("Cos", {x});
    case Function::Add:
    case Function::Subtract:
    case Function::Multiply:
    case Function::Divide:
    case Function::Select: break;
  }
  throw std::logic_error("the function takes several operands");
}

}  // namespace netc::onnx
