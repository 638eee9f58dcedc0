#include "program/evaluate_sequence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "program/functions.h"

namespace netc::reference {
namespace {

using Row = std::span<const double>;

/// Counts over every axis but the last.
Row row_of(const Array& array, Index row) {
  return Row(array.values).subspan(row * array.shape.back(), array.shape.back());
}

double dot(Row a, Row b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void add_scaled(double scale, Row source, Array& target, Index row) {
  double* next = &target.values[row * source.size()];
  for (const double value : source) *next++ += scale * value;
}

/// `weights` is a matrix, perhaps followed by its bias.
std::vector<double> affine(Operands weights, Row x) {
  std::vector<double> y(weights[0]->shape[0]);
  for (Index i = 0; i < std::ssize(y); ++i) {
    y[i] = dot(row_of(*weights[0], i), x) + (weights.size() == 2 ? weights[1]->values[i] : 0);
  }
  return y;
}

std::vector<double> run_expert(const prim::Route& route, Operands experts, Index expert, Row x) {
  const Index per_layer = route.biased ? 2 : 1;
  enum Layer : std::uint8_t { Up, Down, Gate };
  const auto layer = [&](Layer which) {
    return experts.subspan((expert * (route.gated ? 3 : 2) + which) * per_layer, per_layer);
  };
  std::vector<double> hidden = affine(layer(route.gated ? Gate : Up), x);
  for (double& value : hidden) value = apply(route.activation, value);
  if (route.gated) {
    const std::vector<double> up = affine(layer(Up), x);
    std::transform(hidden.begin(), hidden.end(), up.begin(), hidden.begin(), std::multiplies<>());
  }
  return affine(layer(Down), hidden);
}

/// NaN ranks first, as in torch.topk.
std::vector<Index> best_experts(Row logits, Index count) {
  std::vector<Index> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](Index expert) { return std::isnan(logits[expert]) ? HUGE_VAL : logits[expert]; };
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return rank(a) > rank(b); });
  order.resize(count);
  return order;
}

std::vector<double> shares_of(const prim::Route& route, Row logits, const std::vector<Index>& experts) {
  std::vector<double> shares(experts.size());
  std::ranges::transform(experts, shares.begin(), [&](Index expert) { return logits[expert]; });
  if (route.sigmoid) {
    std::ranges::transform(shares, shares.begin(), sigmoid);
    const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= larger(sum, 1e-4);
  } else {
    softmax(shares);
  }
  return shares;
}

}  // namespace

void compute(const prim::Attention& attention, Operands in, Array& out) {
  const Index queries = out.shape[1];
  const Index heads = out.shape[2];
  const Index keys = in[1]->shape[1];
  const Index groups = in[1]->shape[2];
  const Index reach = attention.window > 0 ? std::min(attention.window, queries + keys) : queries + keys;
  std::vector<double> scores;
  for (Index row = 0; row < out.shape[0] * queries * heads; ++row) {
    const Index head = row % heads;
    const Index i = row / heads % queries;
    const auto key_row = [&](Index j) { return (row / heads / queries * keys + j) * groups + head / (heads / groups); };
    const Index first = std::max<Index>(0, i - reach + 1);
    scores.clear();
    for (Index j = first; j < std::min(keys, i + (attention.causal ? 1 : reach)); ++j) {
      double score = attention.scale * dot(row_of(*in[0], row), row_of(*in[1], key_row(j)));
      if (attention.soft_cap > 0) score = attention.soft_cap * std::tanh(score / attention.soft_cap);
      scores.push_back(in.size() == 4 ? score + row_of(*in[3], head * queries + i)[j] : score);
    }
    softmax(scores);
    for (Index j = 0; j < std::ssize(scores); ++j) add_scaled(scores[j], row_of(*in[2], key_row(first + j)), out, row);
  }
}

void compute(const prim::Scan& /*scan*/, Operands in, Array& out) {
  const Index length = out.shape[1];
  const Index heads = out.shape[2];
  const Index depth = in[0]->shape[3];
  const Index width = out.shape[3];
  // Each column of the state evolves by itself.
  for (Index column = 0; column < out.shape[0] * heads * width; ++column) {
    const Index e = column % width;
    std::vector<double> state(depth);
    for (Index t = 0; t < length; ++t) {
      const Index row = (column / width / heads * length + t) * heads + column / width % heads;
      const Row key = row_of(*in[1], row);
      const Row decay = row_of(*in[3], row);
      for (Index d = 0; d < depth; ++d) state[d] *= std::exp(decay[d % decay.size()]);
      double update = row_of(*in[2], row)[e];
      if (in.size() == 5) update = in[4]->values[row] * (update - dot(key, state));
      for (Index d = 0; d < depth; ++d) state[d] += key[d] * update;
      out.values[row * width + e] = dot(row_of(*in[0], row), state);
    }
  }
}

void compute(const prim::Route& route, Operands in, Array& out) {
  for (Index row = 0; row < std::ssize(out.values) / out.shape.back(); ++row) {
    const Row logits = row_of(*in[1], row);
    const std::vector<Index> experts = best_experts(logits, route.top_k);
    const std::vector<double> shares = shares_of(route, logits, experts);
    for (Index i = 0; i < route.top_k; ++i) {
      add_scaled(shares[i], run_expert(route, in.subspan(2), experts[i], row_of(*in[0], row)), out, row);
    }
  }
}

}  // namespace netc::reference
