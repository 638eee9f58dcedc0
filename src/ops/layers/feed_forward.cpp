#include "ops/layers/feed_forward.h"

#include <cmath>

namespace netc::ops {

prim::Map activation_named(std::string_view name) {
  if (name == "gelu") return {Function::Gelu};
  if (name == "gelu_tanh") return {Function::GeluTanh};
  if (name == "relu") return {Function::Clamp, 0, HUGE_VAL};
  return {Function::Silu, name == "quick_gelu" ? 1.702 : 1};
}

Value activate(std::string_view name, Value x) { return x.builder->map(activation_named(name), {x}); }

Value feed_forward(Builder& b, std::string_view name, Value x, const FeedForward& options) {
  const auto scope = b.scope(name);
  const std::string_view first = options.gated ? options.gate : options.up;
  Value hidden = activate(options.activation, linear(b, first, x, options.hidden, options.style));
  if (options.gated) hidden = linear(b, options.up, x, options.hidden, options.style) * hidden;
  return linear(b, options.down, hidden, x.extent(-1), options.style);
}

}  // namespace netc::ops
