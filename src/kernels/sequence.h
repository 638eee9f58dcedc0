#pragma once

// What attention and the scans need beside the microkernel.

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

static_assert(Scores::kSpareRows >= kPackVectors - 1);

/// Scales, caps and biases the scores of one vector of queries.
NETC_INLINE void adjust_scores(const Scores& s, Index query) {
  float* const column = s.data + query;
  for (Index key = 0; key < s.keys; key += kPackVectors) {
    Pack scores = load_pack(column + key * s.pitch, s.pitch) * s.scale;
    if (s.soft_cap > 0) scores = hyperbolic_tangent(scores * (1 / s.soft_cap)) * s.soft_cap;
    store_pack(column + key * s.pitch, scores, s.pitch);
  }
  for (Index key = 0; s.bias != nullptr && key < s.keys; ++key) {
    store(column + key * s.pitch, load(column + key * s.pitch) + load(s.bias + key * s.bias_stride + query));
  }
}

NETC_INLINE void mask_scores(const Scores& s, Index query) {
  const auto hide = [&](Index key, auto hidden) {
    float* const scores = s.data + key * s.pitch + query;
    store(scores, xsimd::select(hidden, Vec(-kInfinity), load(scores)));
  };
  for (Index key = 0; key < lesser(s.keys, query + s.first_visible + kLanes - 1); ++key) {
    hide(key, lane_numbers() > Vec(static_cast<float>(key - query - s.first_visible)));
  }
  for (Index key = greater(0, query + s.last_visible + 1); key < s.keys; ++key) {
    hide(key, lane_numbers() < Vec(static_cast<float>(key - query - s.last_visible)));
  }
}

[[gnu::flatten]] void attention_softmax(const Scores& arguments) {
  const Scores s = arguments;
  const bool adjusts = s.soft_cap > 0 || s.bias != nullptr || s.scale <= 0;
  const float gain = adjusts ? kLog2E : s.scale * kLog2E;
  for (Index query = 0; query < s.queries; query += kLanes) {
    if (adjusts) adjust_scores(s, query);
    mask_scores(s, query);
    float* const column = s.data + query;
    float* const end = column + s.keys * s.pitch;
    const Index step = kPackVectors * s.pitch;
    for (Index key = s.keys; key % kPackVectors != 0; ++key) store(column + key * s.pitch, Vec(-kInfinity));

    Pack tops = -kInfinity;
    for (float* at = column; at < end; at += step) tops = at_least(tops, load_pack(at, s.pitch));
    const Vec top = across_pack(tops, [](Vec a, Vec b) { return at_least(a, b); });
    Pack totals = 0.F;
    for (float* at = column; at < end; at += step) {
      const Pack powers = power_of_two<Range::AtMostZero>((load_pack(at, s.pitch) - top) * gain);
      store_pack(at, powers, s.pitch);
      totals = totals + powers;
    }
    const Vec share = Vec(1.F) / across_pack(totals, [](Vec a, Vec b) { return a + b; });
    for (float* at = column; at < end; at += step) store_pack(at, load_pack(at, s.pitch) * share, s.pitch);
  }
}

template <int Vectors>
[[gnu::flatten]] void scan_vectors(const Scan s) {
  Partial parts[Vectors];
  NETC_UNROLL for (int j = 0; j < Vectors; ++j) parts[j] = Partial(s.length - j * kLanes);
  const auto state = [&](Index d, int j) { return s.state + (d * Vectors + j) * kLanes; };
  for (Index i = 0; i < s.depth * Vectors; ++i) store(s.state + i * kLanes, Vec(0.F));

  for (Index t = 0; t < s.positions; ++t) {
    const float* const q = s.q.data + t * s.q.stride;
    const float* const k = s.k.data + t * s.k.stride;
    const float* const decay = s.decay.data + t * s.decay.stride;
    Vec update[Vectors];
    NETC_UNROLL for (int j = 0; j < Vectors; ++j) update[j] = parts[j].load(s.v.data + t * s.v.stride + j * kLanes);
    if (s.beta.data != nullptr) {
      for (Index d = 0; d < s.depth; ++d) {
        const Vec recall(-k[d] * decay[d * s.decay_step]);
        NETC_UNROLL for (int j = 0; j < Vectors; ++j) update[j] = multiply_add(recall, load(state(d, j)), update[j]);
      }
      NETC_UNROLL for (Vec& vector : update) vector *= Vec(s.beta.data[t * s.beta.stride]);
    }
    Vec result[Vectors];
    NETC_UNROLL for (Vec& vector : result) vector = Vec(0.F);
    for (Index d = 0; d < s.depth; ++d) {
      const Vec key(k[d]);
      const Vec query(q[d]);
      const Vec kept(decay[d * s.decay_step]);
      NETC_UNROLL for (int j = 0; j < Vectors; ++j) {
        const Vec next = multiply_add(key, update[j], load(state(d, j)) * kept);
        store(state(d, j), next);
        result[j] = multiply_add(query, next, result[j]);
      }
    }
    NETC_UNROLL for (int j = 0; j < Vectors; ++j) parts[j].store(s.out + t * s.out_stride + j * kLanes, result[j]);
  }
}

void scan(const Scan& s) {
  constexpr void (*kByVectors[kScanVectors])(Scan) = {scan_vectors<1>, scan_vectors<2>, scan_vectors<3>,
                                                      scan_vectors<4>};
  kByVectors[ceil_div(s.length, kLanes) - 1](s);
}

}  // namespace
}  // namespace netc::kernels
