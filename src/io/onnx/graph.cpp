#include "io/onnx/graph.h"

#include <filesystem>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "io/output_file.h"

namespace netc::onnx {
namespace {

using protozero::pbf_writer;

constexpr Index kOpset = 20;
constexpr Index kIrVersion = 9;        // The one that came with that opset.
constexpr Index kAlwaysInline = 1024;  // Shape inference reads small tensors, and only from the model itself.
constexpr Index kAlignment = 4096;     // So that a runtime can map external data.

struct ModelProto {
  enum { IrVersion = 1, ProducerName = 2, Graph = 7, OpsetImport = 8 };
};
struct OperatorSetIdProto {
  enum { Version = 2 };
};
struct GraphProto {
  enum { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12 };
};
struct NodeProto {
  enum { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5 };
};
struct AttributeProto {
  enum { Name = 1, F = 2, I = 3, S = 4, G = 6, Ints = 8, Type = 20 };
};
struct AttributeType {
  enum { Float = 1, Int = 2, String = 3, Graph = 5, Ints = 7 };
};
struct TensorProto {
  enum { Dims = 1, DataType = 2, Name = 8, RawData = 9, ExternalData = 13, DataLocation = 14 };
};
struct StringStringEntryProto {
  enum { Key = 1, Value = 2 };
};
struct ValueInfoProto {
  enum { Name = 1, Type = 2 };
};
struct TypeProto {
  enum { TensorType = 1, ElemType = 1, Shape = 2 };
};
struct TensorShapeProto {
  enum { Dim = 1, DimValue = 1, DimParam = 2 };
};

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

void add_port(std::string& graph_message, int field, const Name& name, DType dtype, const Shape& shape) {
  pbf_writer graph(graph_message);
  pbf_writer port(graph, field);
  port.add_string(ValueInfoProto::Name, name);
  pbf_writer type(port, ValueInfoProto::Type);
  pbf_writer tensor(type, TypeProto::TensorType);
  tensor.add_int64(TypeProto::ElemType, type_code(dtype));
  pbf_writer extents(tensor, TypeProto::Shape);  // protozero leaves it out if it stays empty.
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    pbf_writer extent(extents, TensorShapeProto::Dim);
    if (axis > 0) {
      extent.add_int64(TensorShapeProto::DimValue, shape[axis]);
    } else {
      extent.add_string(TensorShapeProto::DimParam, shape[0] == 1 ? "B" : formatted("{}*B", shape[0]));
    }
  }
}

/// Opens a field of `length` bytes that are written later, so that no weight has to be copied into a message.
std::string field_prefix(int field, Index length) {
  std::string prefix;
  protozero::add_varint_to_buffer(&prefix, protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&prefix, length);
  return prefix;
}

Index byte_size(const StoredTensor& tensor) {
  return checked_multiply(element_count(tensor.shape), size_of(tensor.dtype));
}

/// One initializer, up to where its data would begin.
std::string describe(const StoredTensor& tensor, const std::string& data_file, std::optional<Index> offset) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const Index extent : tensor.shape) message.add_int64(TensorProto::Dims, extent);
  message.add_int64(TensorProto::DataType, type_code(tensor.dtype));
  message.add_string(TensorProto::Name, tensor.key);
  if (!offset) {
    bytes += field_prefix(TensorProto::RawData, byte_size(tensor));
    return field_prefix(GraphProto::Initializer, std::ssize(bytes) + byte_size(tensor)) + bytes;
  }
  const auto add_entry = [&](const char* key, const std::string& value) {
    pbf_writer entry(message, TensorProto::ExternalData);
    entry.add_string(StringStringEntryProto::Key, key);
    entry.add_string(StringStringEntryProto::Value, value);
  };
  add_entry("location", data_file);
  add_entry("offset", std::to_string(*offset));
  add_entry("length", std::to_string(byte_size(tensor)));
  message.add_enum(TensorProto::DataLocation, 1);
  return field_prefix(GraphProto::Initializer, std::ssize(bytes)) + bytes;
}

/// Where every byte of a model goes.
struct Layout {
  std::string head;
  std::vector<std::string> descriptions;
  std::vector<std::optional<Index>> offsets;  ///< Within the data file.
  Index size = 0;

  /// With no `data_file`, all data is inline.
  Layout(const std::string& graph, const std::vector<StoredTensor>& tensors, const std::string& data_file) {
    Index end = 0;
    for (const StoredTensor& tensor : tensors) {
      const bool external = !data_file.empty() && byte_size(tensor) > kAlwaysInline;
      offsets.push_back(external ? std::optional(round_up(end, kAlignment)) : std::nullopt);
      descriptions.push_back(describe(tensor, data_file, offsets.back()));
      if (external) end = checked_add(*offsets.back(), byte_size(tensor));
      size = checked_add(size, std::ssize(descriptions.back()) + (external ? 0 : byte_size(tensor)));
    }
    pbf_writer model(head);
    model.add_int64(ModelProto::IrVersion, kIrVersion);
    model.add_string(ModelProto::ProducerName, "netc");
    pbf_writer(model, ModelProto::OpsetImport).add_int64(OperatorSetIdProto::Version, kOpset);
    head += field_prefix(ModelProto::Graph, std::ssize(graph) + size) + graph;
    size += std::ssize(head);
  }
};

}  // namespace

Index type_code(DType dtype) {
  switch (dtype) {
    case DType::Int32: return 6;
    case DType::Int64: return 7;
    case DType::Bool: return 9;
    case DType::Float16: return 10;
    case DType::Float64: return 11;
    case DType::BFloat16: return 16;
    default: return 1;
  }
}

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

void Graph::input(const Name& name, DType dtype, const Shape& shape) {
  add_port(message_, GraphProto::Input, name, dtype, shape);
}

void Graph::output(const Name& name, DType dtype, const Shape& shape) {
  add_port(message_, GraphProto::Output, name, dtype, shape);
}

void Graph::begin_subgraph() { outer_message_ = std::exchange(message_, {}); }

Subgraph Graph::end_subgraph() {
  pbf_writer(message_).add_string(GraphProto::Name, new_name());
  return {std::exchange(message_, std::move(outer_message_))};
}

std::vector<std::string> Graph::write(const std::string& path, Index inline_limit,
                                      const std::function<void()>& before_commit) const {
  std::string graph = message_;
  pbf_writer(graph).add_string(GraphProto::Name, "network");
  OutputFile model(path);
  std::optional<OutputFile> data;
  Layout layout(graph, initializers_, "");
  if (layout.size > inline_limit) {
    if (model.temporary_path().empty()) {
      Origin{model.name(), Code::Usage}.fail("a model of {} bytes needs a second file, so it cannot go to a pipe",
                                             layout.size);
    }
    data.emplace(path + ".data");
    layout = Layout(graph, initializers_, std::filesystem::path(data->name()).filename());
  }

  model.write(layout.head);
  Index data_end = 0;
  for (size_t index = 0; index < initializers_.size(); ++index) {
    const Tensor tensor = to_row_major(initializers_[index].load(), initializers_[index].dtype);
    const auto offset = layout.offsets[index];
    model.write(layout.descriptions[index]);
    if (offset) {
      data->write(std::string(*offset - std::exchange(data_end, *offset + byte_size(initializers_[index])), '\0'));
    }
    (offset ? *data : model).write(bytes_of(tensor));
  }
  before_commit();
  model.close();
  if (data) data->commit();
  model.commit();
  return data ? std::vector{path, data->name()} : std::vector{path};
}

}  // namespace netc::onnx
