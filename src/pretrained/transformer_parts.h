#pragma once

// What the encoders and the decoders share. A `usual` value is transformers' default for a field that the config lacks.

#include "ops/layers/blocks.h"
#include "pretrained/families.h"

namespace netc::pretrained {

/// Refuses heads that do not divide the width.
Index head_width(const Config& config, std::string_view heads_field, Index heads, Index width);
/// `num_hidden_layers` blocks, under `name` and their number.
Value stack(const Build& build, std::string_view name, Value x, Index usual_depth, const ops::TransformerBlock& block);
/// [vocabulary, width]
Value token_table(const Build& build, std::string_view path, Index usual_vocabulary, Index width);
/// Refuses a sequence that is longer than `field` allows.
Value add_positions(const Build& build, std::string_view name, Value x, std::string_view field, Index usual_rows);
/// Scores each token of the vocabulary, with `table` itself if the config ties them.
Value vocabulary_head(const Build& build, std::string_view path, Value x, Value table, bool usually_tied);

}  // namespace netc::pretrained
