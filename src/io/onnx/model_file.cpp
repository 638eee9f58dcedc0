#include "io/onnx/model_file.h"

#include <filesystem>
#include <optional>
#include <protozero/pbf_writer.hpp>

#include "io/bytes.h"
#include "io/onnx/proto.h"
#include "io/output_file.h"

namespace netc::onnx {
namespace {

using protozero::pbf_writer;

constexpr Index kOpset = 20;
constexpr Index kIrVersion = 9;        // The one that came with that opset.
constexpr Index kAlwaysInline = 1024;  // Shape inference reads small tensors, and only from the model itself.
constexpr Index kAlignment = 4096;     // So that a runtime can map external data.

/// Opens a field of `length` bytes that are written later, so that no weight has to be copied into a message.
std::string field_prefix(int field, Index length) {
  std::string prefix;
  protozero::add_varint_to_buffer(&prefix, protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&prefix, length);
  return prefix;
}

Index size_of_data(const StoredTensor& tensor) { return byte_size(tensor.shape, tensor.dtype); }

/// One initializer, up to where its data would begin.
std::string describe(const StoredTensor& tensor, const std::string& data_file, std::optional<Index> offset) {
  std::string bytes;
  pbf_writer message(bytes);
  for (const Index extent : tensor.shape) message.add_int64(TensorProto::Dims, extent);
  message.add_int64(TensorProto::DataType, type_code(tensor.dtype));
  message.add_string(TensorProto::Name, tensor.key);
  if (!offset) {
    bytes += field_prefix(TensorProto::RawData, size_of_data(tensor));
    return field_prefix(GraphProto::Initializer, std::ssize(bytes) + size_of_data(tensor)) + bytes;
  }
  const auto add_entry = [&](const char* key, const std::string& value) {
    pbf_writer entry(message, TensorProto::ExternalData);
    entry.add_string(StringStringEntryProto::Key, key);
    entry.add_string(StringStringEntryProto::Value, value);
  };
  add_entry("location", data_file);
  add_entry("offset", std::to_string(*offset));
  add_entry("length", std::to_string(size_of_data(tensor)));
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
      const bool external = !data_file.empty() && size_of_data(tensor) > kAlwaysInline;
      offsets.push_back(external ? std::optional(round_up(end, kAlignment)) : std::nullopt);
      descriptions.push_back(describe(tensor, data_file, offsets.back()));
      if (external) end = checked_add(*offsets.back(), size_of_data(tensor));
      size = checked_add(size, std::ssize(descriptions.back()) + (external ? 0 : size_of_data(tensor)));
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

std::vector<std::string> write_model(const Graph& graph, const std::string& path,
                                     const std::function<void()>& before_commit, Index inline_limit) {
  const std::vector<StoredTensor>& tensors = graph.initializers();
  std::string message = graph.message();
  pbf_writer(message).add_string(GraphProto::Name, "network");
  OutputFile model(path);
  std::optional<OutputFile> data;
  Layout layout(message, tensors, "");
  if (layout.size > inline_limit) {
    if (!model.is_seekable()) {
      Origin{model.name(), Code::Usage}.fail("a model of {} bytes needs a second file, so it cannot go to a pipe",
                                             layout.size);
    }
    data.emplace(data_path(path));
    layout = Layout(message, tensors, std::filesystem::path(data->name()).filename());
  }

  model.write(layout.head);
  Index data_end = 0;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const Tensor tensor = to_row_major(tensors[index].load(), tensors[index].dtype);
    model.write(layout.descriptions[index]);
    if (const auto offset = layout.offsets[index]) {
      data->write(std::string(*offset - data_end, '\0'));
      data->write(bytes_of(tensor));
      data_end = *offset + size_of_data(tensors[index]);
    } else {
      model.write(bytes_of(tensor));
    }
  }
  before_commit();
  model.close();
  if (data) data->commit();
  model.commit();
  return data ? std::vector{path, data->name()} : std::vector{path};
}

}  // namespace netc::onnx
