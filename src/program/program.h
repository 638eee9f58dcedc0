#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/tensor.h"
#include "program/initializer.h"
#include "program/primitives.h"

namespace netc {

/// A value is named by the index of the instruction that computes it.
using ValueId = int;

struct Type {
  Shape shape;  ///< If batched, shape[0] is k in k*B: almost always 1.
  DType dtype = DType::Float32;
  bool batched = false;  ///< If not, the value depends on weights and literals alone.
};

struct Instruction {
  Primitive primitive;
  std::vector<ValueId> operands;  ///< All earlier.
  Type type;
  int node = -1;  ///< Into Program::nodes.
};

/// One entry of PyTorch's state dict.
struct WeightDecl {
  int node = -1;
  std::string path;  ///< Within the node: "attn.q_proj.weight".
  Shape shape;
  DType dtype = DType::Float32;
  bool is_buffer = false;  ///< Stored, but not counted as a parameter.
  int alias_of = -1;       ///< The weight that this one is tied to, which is never itself an alias.
  Initializer initializer;
  bool has_init = false;  ///< The script chose the initializer, so it replaces a published checkpoint's values too.
};

struct Port {
  std::string name;
  ValueId value;
};

/// One by which a node chose what to compute, so that its instructions may be wrong for another.
struct DecidingExtent {
  int node;
  ValueId value;
  int axis;
};

/// A network as a list of primitives, with a symbolic batch. It says nothing of layouts or tiles.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<WeightDecl> weights;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> nodes;  ///< The names of the script's nodes.
  std::vector<DecidingExtent> deciding_extents;

  [[nodiscard]] const Type& type(ValueId value) const { return instructions[value].type; }
  /// The weight that holds this one's values: its source if it is tied, or else itself.
  [[nodiscard]] int stored_weight(int index) const {
    return weights[index].alias_of < 0 ? index : weights[index].alias_of;
  }
};

/// Gives the weight at an index of Program::weights: in its declared shape, with any strides, and any dtype that the
/// caller then rounds to the declared one. Callers drop each tensor when done with it, so few are in memory at once.
using WeightLoader = std::function<Tensor(int index)>;

/// For each value, how many outputs and needed instructions read it. One with none need not be computed.
std::vector<int> use_counts(const Program& program);

/// Whether an example's result depends on the others in its batch: an input has k > 1, or axis 0 is reduced.
bool mixes_samples(const Program& program);

}  // namespace netc
