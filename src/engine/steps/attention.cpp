#include "engine/steps/attention.h"

#include "engine/matrix.h"
#include "engine/sweep.h"

namespace netc::engine {
namespace {

using kernels::Line;
using kernels::Tap;

constexpr Index kCausalStep = kernels::kMostLanes;

/// One task takes a block of queries of one head. Their scores have a row for each key and the queries in the lanes, so
/// the softmax needs no sums across lanes, and memory grows with the sequence, not its square.
class Attention {
 public:
  Attention(Planner& planner, const prim::Attention& how, const std::vector<View>& operands)
      : kernels_(&planner.kernels()),
        how_(how),
        q_(planner.in_lanes(operands[0], row_major(4))),
        k_(planner.in_lanes(operands[1], row_major(4))),
        v_(planner.in_whole_vectors(operands[2], row_major(4))),
        out_(planner.allocate({q_.shape[kExample], q_.shape[kPosition], q_.shape[kHead], v_.shape[kFeature]})),
        pitch_(even_share(ceil_div(q_.shape[kPosition], kernels_->lanes), kernels::kMostLanes * 4 / kernels_->lanes) *
               kernels_->lanes),
        blocks_(ceil_div(q_.shape[kPosition], pitch_)),
        key_rows_(rows_of(k_.shape[kPosition], k_.strides[kPosition], pitch_)),
        query_columns_(columns_of(pitch_, kernels_->lanes)),
        query_rows_(rows_of(pitch_, 1, out_.strides[kPosition])),
        value_columns_(columns_of(v_.shape[kFeature], kernels_->lanes)) {
    key_width_ = width_for_rows(*kernels_, k_.shape[kPosition], std::ssize(query_columns_));
    value_width_ = width_for_rows(*kernels_, how.causal ? kCausalStep : pitch_, std::ssize(value_columns_));
    if (operands.size() > 3) bias_ = planner.dense(operands[3], {0, 2, 1});
    const Index cycles = k_.shape[kPosition] * pitch_ * (q_.shape[kFeature] + v_.shape[kFeature] + 16) / 32;
    share_ = even_share(jobs(), kTaskCycles / (cycles + 200));
  }

  [[nodiscard]] const View& out() const { return out_; }
  [[nodiscard]] Step step() const {
    return {.kind = "attention",
            .reads = {q_, k_, v_},
            .writes = {out_},
            .tasks = ceil_div(jobs(), share_),
            .run = *this,
            .scratch_floats = (q_.shape[kFeature] + k_.shape[kPosition] + kernels::Scores::kSpareRows) * pitch_,
            .multiplies = true};
  }

  void operator()(const TaskMemory& memory, Index task) const {
    for (Index job = task * share_; job < std::min(jobs(), (task + 1) * share_); ++job) {
      const Index head = job / blocks_;
      attend(memory, head / q_.shape[kHead], head % q_.shape[kHead], job % blocks_ * pitch_);
    }
  }

 private:
  [[nodiscard]] Index jobs() const { return q_.shape[kExample] * q_.shape[kHead] * blocks_; }

  void attend(const TaskMemory& memory, Index example, Index head, Index first_query) const {
    const Index group = head / (q_.shape[kHead] / k_.shape[kHead]);
    const auto at = [&](const View& view, Index position, Index which) {
      return memory.at(view) + example * view.strides[kExample] + position * view.strides[kPosition] +
             which * view.strides[kHead];
    };
    const Index queries = std::min(pitch_, q_.shape[kPosition] - first_query);
    const Index reach = how_.window > 0 ? how_.window - 1 : q_.shape[kPosition] + k_.shape[kPosition];
    const Index ahead = how_.causal ? 0 : reach;
    const Index first_key = std::max<Index>(0, first_query - reach);
    const Index keys = std::min(k_.shape[kPosition], first_query + queries + ahead) - first_key;
    const Index depth = q_.shape[kFeature];
    float* const transposed = memory.scratch;
    float* const scores = memory.scratch + depth * pitch_;

    kernels_->transpose({.in = at(q_, first_query, head),
                         .in_stride = q_.strides[kPosition],
                         .out = transposed,
                         .out_stride = pitch_,
                         .rows = queries,
                         .columns = depth});
    // Under a causal mask, each group of queries sees more keys than the one before.
    const Index step = how_.causal ? kCausalStep : pitch_;
    const auto seen_by = [&](Index query) {
      return how_.causal ? std::min(keys, first_query + query + step - first_key) : keys;
    };
    const Tap features{0, 0, depth};
    for (Index query = 0, done = 0; query < queries; done = seen_by(query), query += step) {
      const Index columns = ceil_div(queries - query, kernels_->lanes);
      kernels_->product({.scalars = {at(k_, first_key, group), &key_rows_[done], seen_by(query) - done, 1},
                         .vectors = {transposed, &query_columns_[query / kernels_->lanes], columns, pitch_},
                         .panel_width = key_width_,
                         .taps = &features,
                         .tap_count = 1,
                         .out = scores});
    }
    kernels::Scores softmax{.data = scores,
                            .keys = keys,
                            .queries = queries,
                            .pitch = pitch_,
                            .scale = static_cast<float>(how_.scale),
                            .soft_cap = static_cast<float>(how_.soft_cap),
                            .first_visible = first_query - first_key - reach,
                            .last_visible = first_query - first_key + ahead};
    if (bias_.buffer >= 0) {
      softmax.bias_stride = q_.shape[kPosition];
      softmax.bias = memory.at(bias_) + head * bias_.strides[0] + first_key * softmax.bias_stride + first_query;
    }
    kernels_->attention_softmax(softmax);
    const Index columns = std::ssize(value_columns_);
    for (Index query = 0; query < queries; query += step) {
      const Tap visible{0, 0, seen_by(query)};
      kernels_->product({.scalars = {scores, &query_rows_[query], std::min(step, queries - query), pitch_},
                         .vectors = {at(v_, first_key, group), value_columns_.data(), columns, v_.strides[kPosition]},
                         .panel_width = value_width_,
                         .taps = &visible,
                         .tap_count = 1,
                         .out = at(out_, first_query, head)});
    }
  }

  const kernels::Kernels* kernels_;
  prim::Attention how_;
  View q_, k_, v_, out_, bias_;
  Index pitch_;  // The queries in a block.
  Index blocks_;
  Index share_ = 1;
  Index key_width_ = 1, value_width_ = 1;  // Product::panel_width
  std::vector<Line> key_rows_, query_columns_, query_rows_, value_columns_;
};

}  // namespace

View emit_attention(Planner& planner, const prim::Attention& attention, const std::vector<View>& operands) {
  const Attention job(planner, attention, operands);
  planner.add(job.step());
  return job.out();
}

}  // namespace netc::engine
