#include "ops/catalogue.h"

#include "ops/families.h"

namespace netc {

std::vector<OpDef> define_operators() {
  std::vector<OpDef> all;
  const auto add = [&](std::string_view name, const ops::Family& family) {
    for (const auto define : family) all.emplace_back(define()).family = name;
  };
  add("dense", ops::dense_family());
  add("convolution", ops::convolution_family());
  add("activation", ops::activation_family());
  add("normalization", ops::normalization_family());
  add("pooling", ops::pooling_family());
  add("resampling", ops::resampling_family());
  add("embedding", ops::embedding_family());
  add("attention", ops::attention_family());
  add("recurrent", ops::recurrent_family());
  add("block", ops::block_family());
  add("arithmetic", ops::arithmetic_family());
  add("shape", ops::shape_family());
  add("joining", ops::joining_family());
  return all;
}

Catalogue catalogue() {
  static const std::vector<OpDef> all = define_operators();
  return all;
}

}  // namespace netc
