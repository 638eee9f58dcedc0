#include "program/builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace netc {
namespace {

/// Valid until the next instruction is appended.
const Type& type_of(Value x) { return x.builder->program().type(x.id); }

Type with_shape(Value x, Shape shape) { return {std::move(shape), x.dtype(), x.batched()}; }

int from_start(int axis, Value x) { return axis < 0 ? axis + x.rank() : axis; }

std::vector<int> ascending(std::vector<int> axes, Value x) {
  for (int& axis : axes) axis = from_start(axis, x);
  std::sort(axes.begin(), axes.end());
  return axes;
}

}  // namespace

Shape Value::shape() const { return type_of(*this).shape; }
DType Value::dtype() const { return type_of(*this).dtype; }
bool Value::batched() const { return type_of(*this).batched; }
int Value::rank() const { return static_cast<int>(type_of(*this).shape.size()); }
Index Value::extent(int axis) const { return type_of(*this).shape[from_start(axis, *this)]; }

Value Builder::append(Primitive primitive, const std::vector<Value>& operands, Type type) {
  element_count(type.shape);  // Throws on overflow.
  Instruction instruction{std::move(primitive), {}, std::move(type), node()};
  for (const Value operand : operands) {
    if (operand) instruction.operands.push_back(operand.id);
  }
  program_.instructions.push_back(std::move(instruction));
  return {this, static_cast<ValueId>(program_.instructions.size()) - 1};
}

int Builder::begin_node(std::string name) {
  program_.nodes.push_back(std::move(name));
  return node();
}

Value Builder::input(std::string name, Shape shape, DType dtype) {
  const Value value =
      append(prim::Input{static_cast<int>(program_.inputs.size())}, {}, {std::move(shape), dtype, true});
  program_.inputs.push_back({std::move(name), value.id});
  return value;
}

void Builder::output(std::string name, Value value) { program_.outputs.push_back({std::move(name), value.id}); }

Index Builder::deciding_extent(Value x, int axis) {
  program_.deciding_extents.push_back({node(), x.id, from_start(axis, x)});
  return x.extent(axis);
}

Builder::Scope::Scope(Builder& builder, std::string_view name)
    : builder_(builder), outer_length_(builder.prefix_.size()) {
  if (!name.empty()) builder.prefix_.append(name).push_back('.');
}

Value Builder::declare(WeightDecl weight) {
  weight.node = node();
  weight.path.insert(0, prefix_);
  const Value value = append(prim::Weight{static_cast<int>(program_.weights.size())}, {}, {weight.shape, weight.dtype});
  program_.weights.push_back(std::move(weight));
  return value;
}

Value Builder::parameter(std::string_view name, Shape shape, Initializer initializer) {
  return declare(
      {.path = std::string(name), .shape = std::move(shape), .dtype = dtype_, .initializer = std::move(initializer)});
}

Value Builder::buffer(std::string_view name, Shape shape, Initializer initializer) {
  return buffer(name, std::move(shape), std::move(initializer), dtype_);
}

Value Builder::buffer(std::string_view name, Shape shape, Initializer initializer, DType dtype) {
  return declare({.path = std::string(name),
                  .shape = std::move(shape),
                  .dtype = dtype,
                  .is_buffer = true,
                  .initializer = std::move(initializer)});
}

int Builder::weight_index(Value weight) const {
  return std::get<prim::Weight>(program_.instructions[weight.id].primitive).index;
}

int Builder::find_weight(int node, std::string_view path) const {
  const auto& weights = program_.weights;
  auto weight = std::partition_point(weights.begin(), weights.end(), [&](const auto& w) { return w.node < node; });
  for (; weight != weights.end() && weight->node == node; ++weight) {
    if (weight->path == path) return static_cast<int>(weight - weights.begin());
  }
  return -1;
}

void Builder::tie(int weight, int source) {
  const int shared = program_.stored_weight(weight);
  if (program_.weights[shared].node == node()) weight = shared;
  source = program_.stored_weight(source);
  for (int index = static_cast<int>(program_.weights.size()) - 1; index >= 0 && program_.weights[index].node == node();
       --index) {
    if (index == weight || program_.weights[index].alias_of == weight) program_.weights[index].alias_of = source;
  }
  for (auto at = program_.instructions.rbegin(); at != program_.instructions.rend() && at->node == node(); ++at) {
    auto* read = std::get_if<prim::Weight>(&at->primitive);
    if (read != nullptr && read->index == weight) read->index = source;
  }
}

Value Builder::literal(Shape shape, std::function<double(Index)> element) {
  return literal(std::move(shape), std::move(element), dtype_);
}

Value Builder::literal(Shape shape, std::function<double(Index)> element, DType dtype) {
  return append(prim::Literal{std::move(element)}, {}, {std::move(shape), dtype});
}

Value Builder::with_rows(Value literal, prim::PositionRows rows) {
  std::get<prim::Literal>(program_.instructions[literal.id].primitive).rows =
      std::make_shared<const prim::PositionRows>(std::move(rows));
  return literal;
}

Value Builder::scalar(double value, DType dtype) {
  const auto element = [value](Index) { return value; };
  return literal({}, element, dtype);
}

Value Builder::fill(double value, Shape shape, DType dtype) {
  return append(prim::Broadcast{}, {scalar(value, dtype)}, {std::move(shape), dtype, true});
}

Value Builder::reshape(Value x, Shape shape) {
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    *open = element_count(x.shape()) / element_count(shape);
  }
  return shape == x.shape() && !for_any_size_ ? x : append(prim::Reshape{}, {x}, with_shape(x, std::move(shape)));
}

Value Builder::squeeze(Value x, int axis) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(x, std::move(shape));
}

Value Builder::unsqueeze(Value x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, std::move(shape));
}

Value Builder::permute(Value x, std::vector<int> axes) {
  if (std::is_sorted(axes.begin(), axes.end())) return x;
  Shape shape;
  for (const int axis : axes) shape.push_back(x.extent(axis));
  return append(prim::Permute{std::move(axes)}, {x}, with_shape(x, std::move(shape)));
}

Value Builder::transpose(Value x, int first, int second) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[from_start(first, x)], axes[from_start(second, x)]);
  return permute(x, std::move(axes));
}

Value Builder::slice(Value x, int axis, Index start, Index length) {
  if (length == x.extent(axis) && !for_any_size_) return x;
  axis = from_start(axis, x);
  Type type = type_of(x);
  type.shape[axis] = length;
  return append(prim::Slice{axis, start}, {x}, std::move(type));
}

Value Builder::broadcast(Value x, Shape shape) {
  return shape == x.shape() && !for_any_size_ ? x : append(prim::Broadcast{}, {x}, with_shape(x, std::move(shape)));
}

Value Builder::broadcast_batch(Value x, Value like) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), like.extent(0));
  return append(prim::Broadcast{}, {x}, {std::move(shape), x.dtype(), true});
}

Value Builder::concat(const std::vector<Value>& parts, int axis) {
  if (parts.size() == 1) return parts[0];
  axis = from_start(axis, parts[0]);
  Type type = type_of(parts[0]);
  type.shape[axis] = 0;
  for (const Value part : parts) type.shape[axis] = checked_add(type.shape[axis], part.extent(axis));
  return append(prim::Concat{axis}, parts, std::move(type));
}

Value Builder::pad(const prim::Pad& pad, Value x, Shape shape) {
  return shape == x.shape() ? x : append(pad, {x}, with_shape(x, std::move(shape)));
}

Value Builder::map(prim::Map map, const std::vector<Value>& operands) {
  const auto first = operands.begin() + (map.function == Function::Select ? 1 : 0);
  const auto batched = std::find_if(first, operands.end(), [](Value x) { return x.batched(); });
  Type type{.dtype = (batched == operands.end() ? first : batched)->dtype()};
  for (const Value x : operands) {
    type.batched |= x.batched();
    if (std::cmp_less(type.shape.size(), x.rank())) {
      type.shape.insert(type.shape.begin(), x.rank() - type.shape.size(), 1);
    }
    for (int axis = -x.rank(); axis < 0; ++axis) {
      type.shape.end()[axis] = std::max(type.shape.end()[axis], x.extent(axis));
    }
  }
  return append(map, operands, std::move(type));
}

Value Builder::cast(Value x, DType dtype) { return append(prim::Cast{}, {x}, {x.shape(), dtype, x.batched()}); }

Value Builder::reduce(prim::Reduce::Kind kind, Value x, std::vector<int> axes) {
  axes = ascending(std::move(axes), x);
  Type type = type_of(x);
  for (const int axis : axes) type.shape[axis] = 1;
  return append(prim::Reduce{kind, std::move(axes)}, {x}, std::move(type));
}

Value Builder::normalize(prim::Normalize::Kind kind, Value x, std::vector<int> axes, double eps, Index groups) {
  return append(prim::Normalize{kind, ascending(std::move(axes), x), eps, groups}, {x}, type_of(x));
}

Value Builder::matmul(Value x, Value y) {
  Type type = type_of(x);
  type.shape.back() = y.extent(-1);
  return append(prim::MatMul{}, {x, y}, std::move(type));
}

Value Builder::conv(const prim::Conv& conv, Value x, Value weight, const Shape& size) {
  Shape shape{x.extent(0), conv.transposed ? weight.extent(1) * conv.groups : weight.extent(0)};
  for (const Index extent : size) shape.push_back(extent);
  return append(conv, {x, weight}, with_shape(x, std::move(shape)));
}

Value Builder::pool(const prim::Pool& pool, Value x, prim::Pair size) {
  return append(pool, {x}, with_shape(x, {x.extent(0), x.extent(1), size[0], size[1]}));
}

Value Builder::gather(Value table, Value indices, int axis) {
  axis = from_start(axis, table);
  Shape shape = table.shape();
  const Shape picks = indices.shape();
  const int shared_axes = table.batched() && indices.batched() ? 1 : 0;
  shape.insert(shape.erase(shape.begin() + axis), picks.begin() + shared_axes, picks.end());
  return append(prim::Gather{axis}, {table, indices},
                {std::move(shape), table.dtype(), table.batched() || indices.batched()});
}

Value Builder::sample(const prim::Sample& sample, Value x, Value grid) {
  return append(sample, {x, grid}, with_shape(x, {x.extent(0), x.extent(1), grid.extent(1), grid.extent(2)}));
}

Value Builder::resize(const prim::Sample& sample, Value x, prim::Pair size) {
  return append(sample, {x}, with_shape(x, {x.extent(0), x.extent(1), size[0], size[1]}));
}

Value Builder::attention(const prim::Attention& attention, Value q, Value k, Value v, Value bias) {
  return append(attention, {q, k, v, bias}, with_shape(q, {q.extent(0), q.extent(1), q.extent(2), v.extent(3)}));
}

Value Builder::scan(Value q, Value k, Value v, Value g, Value beta) {
  return append(prim::Scan{}, {q, k, v, g, beta}, type_of(v));
}

Value Builder::route(const prim::Route& route, Value x, Value logits, const std::vector<Value>& experts) {
  std::vector<Value> operands{x, logits};
  operands.insert(operands.end(), experts.begin(), experts.end());
  return append(route, operands, type_of(x));
}

Value operator+(Value x, Value y) { return x.builder->map({Function::Add}, {x, y}); }
Value operator-(Value x, Value y) { return x.builder->map({Function::Subtract}, {x, y}); }
Value operator*(Value x, Value y) { return x.builder->map({Function::Multiply}, {x, y}); }
Value operator/(Value x, Value y) { return x.builder->map({Function::Divide}, {x, y}); }
Value operator+(Value x, double y) { return x + x.builder->scalar(y, x.dtype()); }
Value operator*(Value x, double y) { return y == 1 ? x : x * x.builder->scalar(y, x.dtype()); }

}  // namespace netc
