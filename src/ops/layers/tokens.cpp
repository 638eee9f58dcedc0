#include "ops/layers/tokens.h"

#include "ops/layers/affine.h"

namespace netc::ops {

Value embed_patches(Builder& b, std::string_view name, Value x, Index width, prim::Pair patch) {
  x = convolution(b, name, x, {.stride = patch}, {patch[0], patch[1]},
                  {x.extent(0), width, x.extent(2) / patch[0], x.extent(3) / patch[1]}, {});
  return b.reshape(b.permute(x, {0, 2, 3, 1}), {x.extent(0), -1, width});
}

Value add_positions(Builder& b, std::string_view name, Value x, Index rows) {
  const auto scope = b.scope(name);
  return x + b.slice(b.parameter("weight", {rows, x.extent(2)}, small_normal()), 0, 0, x.extent(1));
}

Value prepend_token(Builder& b, std::string_view path, Value x) {
  const Value token = b.parameter(path, {1, 1, x.extent(2)}, small_normal());
  return b.concat({b.broadcast_batch(b.squeeze(token, 0), x), x}, 1);
}

Value token_at(Builder& b, Value x, Index position) { return b.squeeze(b.slice(x, 1, position, 1), 1); }

}  // namespace netc::ops
