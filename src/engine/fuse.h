#pragma once

// The first phase. It gathers instructions into groups, each a head and the elementwise functions that follow it, so
// that those can be applied before the head's result is stored. It knows nothing of the machine or of the weights'
// values.

#include <optional>
#include <vector>

#include "engine/layers/layer.h"
#include "program/program.h"

namespace netc::engine {

/// An elementwise function of a group's result so far, which is its only reader and keeps its shape.
struct FusedMap {
  /// What a layer can make of it. A layer's epilogues have their roles in this order.
  enum Role : std::uint8_t {
    Affine,    ///< Scales or shifts each channel by a constant, and so folds into the weights: a bias, a batch norm.
    Residual,  ///< Adds or multiplies by a value of the same shape, in the microkernel's registers.
    Clamp,     ///< A clamp or a hard swish, likewise.
    Other,
  };

  ValueId id;
  prim::Map map;
  size_t position;              ///< Of the result so far, among the function's operands.
  std::vector<ValueId> others;  ///< The rest of them. Earlier groups compute those.
  Role role = Other;
};

struct Group {
  ValueId head;
  std::optional<Layer> layer;  ///< If the head is a convolution or a product with constant weights.
  std::vector<FusedMap> epilogues;

  [[nodiscard]] ValueId result() const { return epilogues.empty() ? head : epilogues.back().id; }
};

/// In the order in which they run. Instructions that only rearrange values are in no group: see is_rearrangement.
std::vector<Group> fuse(const Program& program);

/// Views, concatenation, padding and repetition. A reader can often do without a stored copy of these.
bool is_rearrangement(const Program& program, ValueId value);

}  // namespace netc::engine
