#pragma once

// Appends instructions to a Program, working out each result's type. It trusts its caller: shape rules have already
// accepted the operands. Only a size that overflows throws (E_RESOURCE). Negative axes count from the end.

#include <string>
#include <string_view>
#include <vector>

#include "program/program.h"

namespace netc {

class Builder;

/// The result of an instruction. Extents are as in Type: on a batch axis, the multiple of B.
struct Value {
  Builder* builder = nullptr;
  ValueId id = -1;

  explicit operator bool() const { return builder != nullptr; }
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] bool batched() const;
  [[nodiscard]] int rank() const;
  [[nodiscard]] Index extent(int axis) const;
};

class Builder {
 public:
  /// `dtype` is that of weights and tables, unless they say otherwise.
  /// A program for any size keeps what does nothing only at this one, such as a slice of a whole table, so that it
  /// has the same instructions at every value of a named size.
  Builder(Program& program, DType dtype, bool for_any_size = false)
      : program_(program), dtype_(dtype), for_any_size_(for_any_size) {}

  [[nodiscard]] Program& program() const { return program_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] bool is_for_any_size() const { return for_any_size_; }
  /// An extent of `x`, for a lowering that branches on it. An export then keeps it fixed.
  Index deciding_extent(Value x, int axis);

  /// Later instructions and weights belong to a new node. Returns its index in Program::nodes.
  int begin_node(std::string name);
  Value input(std::string name, Shape shape, DType dtype);
  void output(std::string name, Value value);

  // Weights.

  /// While it lives, the paths of new weights start with `name` and a dot. An empty name adds nothing.
  class Scope {
   public:
    Scope(Builder& builder, std::string_view name);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { builder_.prefix_.resize(outer_length_); }

   private:
    Builder& builder_;
    std::size_t outer_length_;
  };
  [[nodiscard]] Scope scope(std::string_view name) { return {*this, name}; }

  Value parameter(std::string_view name, Shape shape, Initializer initializer);
  Value buffer(std::string_view name, Shape shape, Initializer initializer);
  Value buffer(std::string_view name, Shape shape, Initializer initializer, DType dtype);
  /// The index in Program::weights of a result of parameter() or buffer().
  [[nodiscard]] int weight_index(Value weight) const;
  /// The index of the weight of `node` with this whole path, or -1.
  [[nodiscard]] int find_weight(int node, std::string_view path) const;
  /// Makes `weight`, which belongs to the current node, an alias of `source`, which has the same shape.
  /// Those that the node has already tied to it stay so.
  void tie(int weight, int source);

  // Primitives. A view that would change nothing returns its operand.

  Value literal(Shape shape, std::function<double(Index)> element);
  Value literal(Shape shape, std::function<double(Index)> element, DType dtype);
  /// Says of a literal how it goes on past its last row.
  Value with_rows(Value literal, prim::PositionRows rows);
  Value scalar(double value, DType dtype);
  /// A batched value whose elements are all the same.
  Value fill(double value, Shape shape, DType dtype);

  /// `shape` includes any batch axis. One extent may be -1.
  Value reshape(Value x, Shape shape);
  /// Removes an axis of extent 1, or inserts one. Here `axis` is not negative.
  Value squeeze(Value x, int axis);
  Value unsqueeze(Value x, int axis);
  Value permute(Value x, std::vector<int> axes);
  /// Swaps two axes.
  Value transpose(Value x, int first = -2, int second = -1);
  Value slice(Value x, int axis, Index start, Index length);
  Value broadcast(Value x, Shape shape);
  /// Repeats an unbatched x for each example of `like`, under a new first axis.
  Value broadcast_batch(Value x, Value like);
  Value concat(const std::vector<Value>& parts, int axis);
  Value pad(const prim::Pad& pad, Value x, Shape shape);

  /// The result has the dtype of the first batched operand, else of the first; a Select's condition does not count.
  Value map(prim::Map map, const std::vector<Value>& operands);
  Value map(Function function, Value x, double a = 0, double b = 0) { return map({function, a, b}, {x}); }
  Value cast(Value x, DType dtype);
  Value reduce(prim::Reduce::Kind kind, Value x, std::vector<int> axes);
  Value normalize(prim::Normalize::Kind kind, Value x, std::vector<int> axes, double eps = 0, Index groups = 1);
  Value matmul(Value x, Value y);
  /// `size` is the result's extents after the channels.
  Value conv(const prim::Conv& conv, Value x, Value weight, const Shape& size);
  Value pool(const prim::Pool& pool, Value x, prim::Pair size);
  Value gather(Value table, Value indices, int axis);
  Value sample(const prim::Sample& sample, Value x, Value grid);
  Value resize(const prim::Sample& sample, Value x, prim::Pair size);
  Value attention(const prim::Attention& attention, Value q, Value k, Value v, Value bias = {});
  Value scan(Value q, Value k, Value v, Value g, Value beta = {});
  Value route(const prim::Route& route, Value x, Value logits, const std::vector<Value>& experts);

 private:
  /// Null operands are left out.
  Value append(Primitive primitive, const std::vector<Value>& operands, Type type);
  Value declare(WeightDecl weight);
  [[nodiscard]] int node() const { return static_cast<int>(program_.nodes.size()) - 1; }

  Program& program_;
  DType dtype_;
  bool for_any_size_;
  std::string prefix_;
};

Value operator+(Value x, Value y);
Value operator-(Value x, Value y);
Value operator*(Value x, Value y);
Value operator/(Value x, Value y);
Value operator+(Value x, double y);
Value operator*(Value x, double y);

}  // namespace netc
