#include "io/onnx/graph.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/text.h"
#include "io/onnx/proto.h"

namespace netc::onnx {
namespace {

using protozero::pbf_writer;

struct AttributeWriter {
  pbf_writer& message;

  int operator()(Index value) const {
    message.add_int64(AttributeProto::I, value);
    return AttributeType::Int;
  }
  int operator()(float value) const {
    message.add_float(AttributeProto::F, value);
    return AttributeType::Float;
  }
  int operator()(const std::string& text) const {
    message.add_string(AttributeProto::S, text);
    return AttributeType::String;
  }
  int operator()(const Subgraph& graph) const {
    message.add_message(AttributeProto::G, graph.message);
    return AttributeType::Graph;
  }
  int operator()(const Shape& values) const {
    for (const Index value : values) message.add_int64(AttributeProto::Ints, value);
    return AttributeType::Ints;
  }
};

void add_port(std::string& graph_message, int field, const Name& name, DType dtype,
              const std::vector<Dimension>& shape) {
  pbf_writer graph(graph_message);
  pbf_writer port(graph, field);
  port.add_string(ValueInfoProto::Name, name);
  pbf_writer type(port, ValueInfoProto::Type);
  pbf_writer tensor(type, TypeProto::TensorType);
  tensor.add_int64(TypeProto::ElemType, type_code(dtype));
  pbf_writer extents(tensor, TypeProto::Shape);  // protozero leaves it out if it stays empty.
  for (const Dimension& dimension : shape) {
    pbf_writer extent(extents, TensorShapeProto::Dim);
    if (const Index* number = std::get_if<Index>(&dimension)) {
      extent.add_int64(TensorShapeProto::DimValue, *number);
    } else {
      extent.add_string(TensorShapeProto::DimParam, std::get<std::string>(dimension));
    }
  }
}

}  // namespace

Name Graph::new_name() { return formatted("{}/{}", scope, count_++); }

Name Graph::add(std::string_view op, const Names& inputs, const Attributes& attributes) {
  Name name = new_name();
  add_named(op, inputs, {name}, attributes);
  return name;
}

void Graph::add_named(std::string_view op, const Names& inputs, const Names& outputs, const Attributes& attributes) {
  pbf_writer graph(message_);
  pbf_writer node(graph, GraphProto::Node);
  for (const Name& name : inputs) node.add_string(NodeProto::Input, name);
  for (const Name& name : outputs) node.add_string(NodeProto::Output, name);
  node.add_string(NodeProto::Name, outputs[0]);
  node.add_string(NodeProto::OpType, op.data(), op.size());
  for (const auto& [name, value] : attributes) {
    pbf_writer attribute(node, NodeProto::Attribute);
    attribute.add_string(AttributeProto::Name, name.data(), name.size());
    attribute.add_enum(AttributeProto::Type, std::visit(AttributeWriter{attribute}, value));
  }
}

Name Graph::initializer(StoredTensor tensor) {
  initializers_.push_back(std::move(tensor));
  return initializers_.back().key;
}

Name Graph::constant(const Tensor& tensor) {
  return initializer(
      {.key = new_name(), .shape = tensor.shape, .dtype = tensor.dtype, .load = [tensor] { return tensor; }});
}

Name Graph::scalar(double value, DType dtype) {
  const Tensor tensor = Tensor::allocate(dtype, {});
  convert(DType::Float64, &value, dtype, tensor.data.get(), 1);
  return constant(tensor);
}

Name Graph::integers(const Shape& values) {
  const Tensor tensor = Tensor::allocate(DType::Int64, {std::ssize(values)});
  std::copy(values.begin(), values.end(), tensor.as<Index>());
  return constant(tensor);
}

void Graph::input(const Name& name, DType dtype, const std::vector<Dimension>& shape) {
  add_port(message_, GraphProto::Input, name, dtype, shape);
}

void Graph::output(const Name& name, DType dtype, const std::vector<Dimension>& shape) {
  add_port(message_, GraphProto::Output, name, dtype, shape);
}

void Graph::begin_subgraph() { outer_message_ = std::exchange(message_, {}); }

Subgraph Graph::end_subgraph() {
  pbf_writer(message_).add_string(GraphProto::Name, new_name());
  return {std::exchange(message_, std::move(outer_message_))};
}

}  // namespace netc::onnx
