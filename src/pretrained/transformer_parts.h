#pragma once

// What the encoders and the decoders share. A `usual` value is transformers' default for a field that the config lacks.

#include "ops/layers/blocks.h"
#include "pretrained/families.h"

namespace netc::pretrained {

/// What a text model's logits score.
enum class Task : std::uint8_t { Vocabulary, Sequence, Token };

/// By the class that saved the checkpoint. It refuses one with any other head.
Task task_of(const Config& config);
/// A classifier's last layer.
Value classify(const Build& build, std::string_view name, Value x, bool bias = true);
/// `by_design` is what the model does unless the config says `is_causal`.
bool is_causal(const Config& config, bool by_design);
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
