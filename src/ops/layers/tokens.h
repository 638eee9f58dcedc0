#pragma once

// Layers that make a sequence of tokens, add to one, or read one.

#include <string_view>

#include "program/builder.h"

namespace netc::ops {

/// Cuts an image into patches and projects each: [B, patches, width].
Value embed_patches(Builder& b, std::string_view name, Value x, Index width, prim::Pair patch);
/// Adds the first rows of a learned table with `rows` rows.
Value add_positions(Builder& b, std::string_view name, Value x, Index rows);
/// Puts the learned token at `path` before a sequence.
Value prepend_token(Builder& b, std::string_view path, Value x);
/// One position of a [B, T, D] sequence, as [B, D].
Value token_at(Builder& b, Value x, Index position);

/// How learned positions and tokens start.
inline Initializer small_normal() { return Initializer::normal(0.02); }

}  // namespace netc::ops
