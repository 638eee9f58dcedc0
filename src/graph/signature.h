#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "base/index.h"

namespace netc {

/// OpDef::shape, parsed.
struct Signature {
  /// `scale` times a symbol, or without one, just `scale`.
  struct Extent {
    int symbol = -1;
    Index scale = 1;
  };

  struct Port {
    std::string_view name;
    bool variadic = false;
    bool any_dtype = false;
    std::optional<DType> dtype;   ///< If it is neither any nor the network's.
    std::vector<Extent> pattern;  ///< With the batch axis, and without the `...`. Empty if there are no brackets.
    int ellipsis = -1;            ///< Where in `pattern` the `...` goes.
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string_view> symbols;

  explicit Signature(std::string_view text);

  /// What describes a node's port at this position, which for a variadic port is any.
  [[nodiscard]] const Port& input(std::size_t port) const { return inputs[inputs[0].variadic ? 0 : port]; }
  [[nodiscard]] const Port& output(std::size_t port) const { return outputs[outputs[0].variadic ? 0 : port]; }
};

}  // namespace netc
