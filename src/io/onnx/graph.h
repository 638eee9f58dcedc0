#pragma once

// ONNX's protocol buffers, with the field numbers of onnx.proto. It knows nothing of netc's primitives.

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/weights/weights_file.h"

namespace netc::onnx {

/// Of a value. An empty one leaves out an optional operand.
using Name = std::string;
using Names = std::vector<Name>;

struct Subgraph {
  std::string message;
};

struct Attribute {
  std::string_view name;
  std::variant<Index, float, std::string, Shape, Subgraph> value;
};
using Attributes = std::vector<Attribute>;

/// TensorProto.DataType
Index type_code(DType dtype);

class Graph {
 public:
  /// New values are named `scope`/N, so that a viewer shows which node each belongs to.
  std::string scope;

  Name new_name();

  Name add(std::string_view op, const Names& inputs, const Attributes& attributes = {});
  void add_named(std::string_view op, const Names& inputs, const Names& outputs, const Attributes& attributes = {});

  /// Its data is loaded only when the file is written.
  Name initializer(StoredTensor tensor);
  Name scalar(double value, DType dtype = DType::Float32);
  Name integers(const Shape& values);

  /// The first extent counts batches. With no shape, the rank is left open too.
  void input(const Name& name, DType dtype, const Shape& shape = {});
  void output(const Name& name, DType dtype, const Shape& shape = {});

  /// The nodes and ports that are added between these two calls form a subgraph.
  void begin_subgraph();
  Subgraph end_subgraph();

  /// If the model would pass `inline_limit` bytes, its tensors go to `path`.data. Returns the files written.
  std::vector<std::string> write(const std::string& path, Index inline_limit,
                                 const std::function<void()>& before_commit) const;

 private:
  Name constant(const Tensor& tensor);

  std::string message_;  ///< A GraphProto, but for its initializers.
  std::string outer_message_;
  std::vector<StoredTensor> initializers_;
  int count_ = 0;
};

}  // namespace netc::onnx
