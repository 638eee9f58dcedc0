// A mixture of experts. Each row has top_k slots. An expert's product takes a list of the slots that chose it, so
// rows are never gathered or sorted.

#include "engine/steps/route.h"

#include <cmath>
#include <numeric>

#include "engine/steps/elementwise.h"

namespace netc::engine {
namespace {

using kernels::Line;

/// The slots, ordered by expert, and where each expert's start.
struct Routing {
  View shares, slots, starts;
};

/// The largest logits first, with NaN above all, as in PyTorch.
void choose_experts(const prim::Route& route, const float* logits, Index experts, Index* ranking, float* shares) {
  std::iota(ranking, ranking + experts, 0);
  std::partial_sort(ranking, ranking + route.top_k, ranking + experts, [&](Index a, Index b) {
    if (std::isnan(logits[a]) != std::isnan(logits[b])) return std::isnan(logits[a]);
    return logits[a] > logits[b] || (!(logits[a] < logits[b]) && a < b);
  });
  float total = 0;
  for (Index i = 0; i < route.top_k; ++i) {
    const float logit = logits[ranking[i]];
    shares[i] = route.sigmoid ? 1 / (1 + std::exp(-logit)) : std::exp(logit - logits[ranking[0]]);
    total += shares[i];
  }
  for (Index i = 0; i < route.top_k; ++i) shares[i] /= route.sigmoid ? std::max(total, 1e-4F) : total;
}

Routing emit_routing(Planner& planner, const prim::Route& route, const View& logits) {
  const Index experts = logits.shape.back();
  const Index rows = logits.size() / experts;
  const Index count = rows * route.top_k;
  Routing routing{planner.allocate({rows, route.top_k, 1}), planner.allocate({count}, DType::Int64),
                  planner.allocate({experts + 1}, DType::Int64)};
  const Place chosen = planner.allocate({count}, DType::Int64);
  const Index share = even_share(rows, kTaskCycles / (100 + 5 * experts));
  planner.add({.kind = "top k",
               .reads = {logits},
               .writes = {chosen, routing.shares},
               .tasks = ceil_div(rows, share),
               .run =
                   [=, from = Place(logits), shares = Place(routing.shares)](const TaskMemory& memory, Index task) {
                     auto* const ranking = reinterpret_cast<Index*>(memory.scratch);
                     for (Index row = task * share; row < std::min(rows, (task + 1) * share); ++row) {
                       choose_experts(route, memory.at(from) + row * experts, experts, ranking,
                                      memory.at(shares) + row * route.top_k);
                       std::copy_n(ranking, route.top_k, memory.at<Index>(chosen) + row * route.top_k);
                     }
                   },
               .scratch_floats = 2 * experts});
  planner.add(
      {.kind = "group by expert",
       .reads = {chosen},
       .writes = {routing.slots, routing.starts},
       .run = [=, slots = Place(routing.slots), starts = Place(routing.starts)](const TaskMemory& memory, Index) {
         const Index* const expert = memory.at<Index>(chosen);
         Index* const ends = memory.at<Index>(starts);
         std::fill_n(ends, experts + 1, 0);
         for (Index slot = 0; slot < count; ++slot) ++ends[expert[slot]];
         std::partial_sum(ends, ends + experts + 1, ends);
         // Filling each expert's list from its end leaves `ends` holding the starts.
         for (Index slot = count - 1; slot >= 0; --slot) {
           --ends[expert[slot]];
           *memory.at<Index>(slots, ends[expert[slot]]) = slot;
         }
       }});
  return routing;
}

/// One layer of every expert. A task takes the slots of one expert through one panel of its weights.
struct ExpertProducts {
  const kernels::Kernels* kernels;
  std::vector<ExpertLayer> layers;
  Panels matrix;
  std::vector<Line> columns;
  Index slots_per_row;
  Place in, factor, out, slots, starts;

  void operator()(const TaskMemory& memory, Index task) const {
    const Index expert = task / matrix.count();
    const Index panel = task % matrix.count();
    const Index first_column = panel * matrix.vectors;
    const Index panel_floats = matrix.depth * matrix.width;
    const kernels::Tap sum{0, 0, matrix.depth};
    const float* const weights = layers[expert].filter->weights;
    const float* const next_panel = weights + (panel + 1) * panel_floats;
    std::array<Line, 96> rows;
    kernels::Product product{.vectors = {weights, &columns[first_column],
                                         std::min(matrix.vectors, std::ssize(columns) - first_column), matrix.width},
                             .panel_width = matrix.vectors,
                             .taps = &sum,
                             .tap_count = 1,
                             .out = memory.at(out),
                             .start = kernels::Product::ColumnBias,
                             .bias = layers[expert].bias + panel * matrix.width,
                             .epilogue = {memory.at(factor), true},
                             .prefetch = {next_panel, next_panel + panel_floats}};
    const Index end = memory.at<Index>(starts)[expert + 1];
    for (Index first = memory.at<Index>(starts)[expert]; first < end; first += std::ssize(rows)) {
      const Index count = std::min(std::ssize(rows), end - first);
      for (Index i = 0; i < count; ++i) {
        const Index slot = memory.at<Index>(slots)[first + i];
        rows[i] = {slot / slots_per_row * matrix.depth, slot * matrix.outputs};
      }
      product.scalars = {memory.at(in), rows.data(), count, 1};
      product.prefetch.step = prefetch_step(*kernels, matrix.vectors, count);
      kernels->product(product);
    }
  }
};

/// For each slot, its expert's layer on row slot / `slots_per_row` of x, times the same element of any `factor`.
View emit_experts(Planner& planner, const Routing& routing, const std::vector<ExpertLayer>& layers, const View& x,
                  Index slots_per_row, const View& factor) {
  const Panels& matrix = layers[0].filter->matrix;
  View out = planner.allocate({routing.slots.shape[0], matrix.outputs});
  planner.add({.kind = "experts",
               .reads = {x, factor, routing.slots, routing.starts},
               .writes = {out},
               .tasks = std::ssize(layers) * matrix.count(),
               .run = ExpertProducts{.kernels = &planner.kernels(),
                                     .layers = layers,
                                     .matrix = matrix,
                                     .columns = matrix.as_columns(),
                                     .slots_per_row = slots_per_row,
                                     .in = x,
                                     .factor = factor,
                                     .out = out,
                                     .slots = routing.slots,
                                     .starts = routing.starts},
               .multiplies = true});
  return out;
}

}  // namespace

View emit_route(Planner& planner, const prim::Route& route, const View& x, const View& logits, const Experts& experts) {
  using enum ExpertLayer::Role;
  const View rows = planner.dense(x);
  const Routing routing = emit_routing(planner, route, planner.dense(logits));
  const auto layer = [&](ExpertLayer::Role role, const View& in, const View& factor) {
    return emit_experts(planner, routing, experts[role], in, role == Down ? 1 : route.top_k, factor);
  };
  View hidden = Chain(layer(route.gated ? Gate : Up, rows, {})).then(route.activation).emit(planner);
  if (route.gated) hidden = layer(Up, rows, hidden);
  const View results = layer(Down, hidden, {}).split(0, routing.shares.shape[0]);

  View total;
  for (Index choice = 0; choice < route.top_k; ++choice) {
    Chain chain(results.sliced(1, choice, 1));
    chain.then(Function::Multiply, routing.shares.sliced(1, choice, 1));
    if (choice > 0) chain.then(Function::Add, total);
    total = chain.emit(planner);
  }
  return planner.reshape(total, x.shape);
}

}  // namespace netc::engine
