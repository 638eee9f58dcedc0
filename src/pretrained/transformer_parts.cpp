#include "pretrained/transformer_parts.h"

#include "base/diagnostic.h"
#include "ops/layers/tokens.h"

namespace netc::pretrained {

Index head_width(const Config& config, std::string_view heads_field, Index heads, Index width) {
  if (width % heads != 0) config.refuse(heads_field, formatted("does not divide the width, {}", width));
  return width / heads;
}

Value stack(const Build& build, std::string_view name, Value x, Index usual_depth, const ops::TransformerBlock& block) {
  const Index depth = build.config.depth("num_hidden_layers", usual_depth);
  for (Index index = 0; index < depth; ++index) {
    x = ops::transformer_block(build.b, formatted("{}.{}", name, index), x, block);
  }
  return x;
}

Value token_table(const Build& build, std::string_view path, Index usual_vocabulary, Index width) {
  return build.b.parameter(path, {build.config.size("vocab_size", usual_vocabulary), width}, ops::small_normal());
}

Value add_positions(const Build& build, std::string_view name, Value x, std::string_view field, Index usual_rows) {
  const Index rows = build.config.size(field, usual_rows);
  if (x.extent(1) > rows) {
    fail(Code::Constraint, "the sequence has {} tokens, but the model has {} positions", x.extent(1), rows);
  }
  return ops::add_positions(build.b, name, x, rows);
}

Value vocabulary_head(const Build& build, std::string_view path, Value x, Value table, bool usually_tied) {
  Builder& b = build.b;
  const Value weight = b.parameter(path, table.shape(), ops::small_normal());
  if (build.config.flag("tie_word_embeddings", usually_tied)) b.tie(b.weight_index(weight), b.weight_index(table));
  return b.matmul(x, b.transpose(weight));
}

}  // namespace netc::pretrained
