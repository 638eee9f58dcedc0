#pragma once

// An ONNX graph, serialised as it is built. It knows nothing of netc's primitives.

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

/// An extent of a port: a number, or a name for one that varies.
using Dimension = std::variant<Index, std::string>;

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

  /// With no shape, the rank is left open too.
  void input(const Name& name, DType dtype, const std::vector<Dimension>& shape = {});
  void output(const Name& name, DType dtype, const std::vector<Dimension>& shape = {});

  /// The nodes and ports that are added between these two calls form a subgraph.
  void begin_subgraph();
  Subgraph end_subgraph();

  /// A GraphProto, but for its name and its initializers.
  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] const std::vector<StoredTensor>& initializers() const { return initializers_; }

 private:
  Name constant(const Tensor& tensor);

  std::string message_;
  std::string outer_message_;  ///< While a subgraph is open.
  std::vector<StoredTensor> initializers_;
  int count_ = 0;
};

}  // namespace netc::onnx
