#include "engine/tuning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>

#include "engine/rounding.h"

namespace netc::engine {
namespace {

constexpr std::array kLayouts{kChannels, kBatch, kWidth};
constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kStepCycles = 120;
constexpr double kMostTileFloats = 4 << 20;  // For a step's operands, unless one example needs more.

/// An instruction that does work on each tile. Sizes are those of one example.
struct Work {
  ValueId id;
  std::optional<Layer> layer;
  double in_floats, out_floats;
  bool needs_channels = false;  // Its last axis must be in the lanes.
  bool blends_pixels = false;   // Its pixels must not be.
  double norm_rows = 0;         // If it normalises its last axis, which costs sums across lanes when that is in them.
  bool may_round_more = false;

  [[nodiscard]] bool cares_for_layout() const { return layer || needs_channels || blends_pixels || norm_rows > 0; }
};

double floats_of(const Type& type) { return static_cast<double>(element_count(type.shape)); }

Work describe(const Program& program, ValueId id) {
  const Instruction& instruction = program.instructions[id];
  const Primitive& primitive = instruction.primitive;
  const Type& in = program.type(instruction.operands[0]);
  Work work{id, as_layer(program, instruction), in.batched ? floats_of(in) : 0, floats_of(instruction.type)};
  work.needs_channels =
      !work.layer &&
      is_any_of<prim::MatMul, prim::Attention, prim::Scan, prim::Route, prim::Gather, prim::Cast>(primitive);
  work.blends_pixels = is_any_of<prim::Pool, prim::Sample>(primitive);
  const auto* norm = std::get_if<prim::Normalize>(&primitive);
  if (norm != nullptr && norm->axes[0] + 1 == std::ssize(in.shape)) {
    work.norm_rows = work.in_floats / static_cast<double>(in.shape.back());
  }
  return work;
}

std::vector<Work> list_work(const Program& program, const std::vector<int>& uses) {
  std::vector<Work> work;
  const std::vector<bool> tolerant = may_round_more(program, uses);
  for (ValueId id = 0; id < std::ssize(program.instructions); ++id) {
    const Instruction& instruction = program.instructions[id];
    const bool computes = instruction.type.batched && !instruction.operands.empty() && !is_view(instruction.primitive);
    if (uses[id] > 0 && computes) work.emplace_back(describe(program, id)).may_round_more = tolerant[id];
  }
  for (const Port& port : program.outputs) {  // Each may need a copy.
    if (work.empty() || work.back().id != port.value) {
      work.push_back({port.value, {}, 0, floats_of(program.type(port.value))});
    }
  }
  return work;
}

WeightTraffic weight_traffic(const Program& program, const std::vector<Work>& work) {
  double floats = 0;
  for (const Work& item : work) {
    if (item.layer) floats += floats_of(program.type(program.instructions[item.id].operands[1]));
  }
  // Such weights come from the last-level cache at about 20 bytes a cycle, and larger ones from memory at half that.
  const bool in_last_level = floats <= 4 << 20;
  return {floats <= 1.5 * kCachedFloats, in_last_level ? 5 : 2.5};
}

class Tuner {
 public:
  Tuner(const Program& program, const std::vector<int>& uses, const kernels::Kernels& kernels)
      : kernels_(kernels), work_(list_work(program, uses)), weights_(weight_traffic(program, work_)) {}

  [[nodiscard]] double largest_step() const {
    double floats = 1;
    for (const Work& item : work_) floats = std::max(floats, item.in_floats + item.out_floats);
    return floats;
  }

  /// The cheapest layouts, by dynamic programming along the instructions, as if they were a chain.
  [[nodiscard]] Tuning at(Index tile) const {
    Tuning tuning{tile, 0, weights_};
    std::array<double, 3> best{};
    std::vector<std::array<size_t, 3>> came_from;
    const Work* previous = nullptr;
    for (const Work& item : work_) {
      tuning.tile_cycles += traffic(item, tile);
      if (!item.cares_for_layout()) continue;
      if (previous == nullptr) best = port_costs(item, item.in_floats, true, tile);
      const auto cheapest = static_cast<size_t>(std::ranges::min_element(best) - best.begin());
      std::array<double, 3> next{};
      std::array<size_t, 3>& from = came_from.emplace_back();
      for (size_t layout = 0; layout < kLayouts.size(); ++layout) {
        const double switched = best[cheapest] + transposition(item.in_floats, tile);
        from[layout] = previous == nullptr || best[layout] <= switched ? layout : cheapest;
        next[layout] = (from[layout] == layout ? best[layout] : switched) + cycles(item, kLayouts[layout], tile);
      }
      best = next;
      previous = &item;
    }
    if (previous == nullptr) return tuning;
    const std::array<double, 3> leaving = port_costs(*previous, work_.back().out_floats, false, tile);
    for (size_t layout = 0; layout < kLayouts.size(); ++layout) best[layout] += leaving[layout];
    auto layout = static_cast<size_t>(std::ranges::min_element(best) - best.begin());
    tuning.tile_cycles += best[layout];
    for (const Work& item : std::views::reverse(work_)) {
      if (!item.cares_for_layout()) continue;
      tuning.layers[item.id] = {kLayouts[layout], item.may_round_more};
      layout = came_from.back()[layout];
      came_from.pop_back();
    }
    return tuning;
  }

 private:
  [[nodiscard]] double vectors(double floats, Index tile) const {
    return floats * static_cast<double>(tile) / static_cast<double>(kernels_.lanes);
  }
  [[nodiscard]] double transposition(double floats, Index tile) const {
    return kStepCycles + 3 * vectors(floats, tile);
  }

  /// Of moving between each layout and the caller's, which is row-major.
  [[nodiscard]] std::array<double, 3> port_costs(const Work& item, double floats, bool entering, Index tile) const {
    const double moved = transposition(floats, tile);
    if (item.blends_pixels) return {moved, moved, 0};
    if (!item.layer || item.layer->is_linear) return {0, moved, moved};
    return {entering && item.layer->in_channels <= kFewChannels ? 0 : moved, moved, entering ? moved / 2 : 0};
  }

  /// The fixed cost of a step, and that of its operands' trips beyond the first-level cache.
  [[nodiscard]] double traffic(const Work& item, Index tile) const {
    const double floats = (item.in_floats + item.out_floats) * static_cast<double>(tile);
    const double per_line = floats <= 16 << 10            ? 0.4
                            : floats <= kCachedFloats     ? 0.8
                            : floats <= 2 * kCachedFloats ? 1.5
                                                          : 2 + std::log2(floats / kCachedFloats) / 2;
    return kStepCycles + per_line * floats / kernels::kMostLanes;
  }

  [[nodiscard]] double cycles(const Work& item, ImageAxis lanes, Index tile) const {
    if (item.norm_rows > 0) {
      return 4 * kStepCycles + (lanes == kChannels ? 16 * item.norm_rows * static_cast<double>(tile) : 0);
    }
    if (item.blends_pixels) return lanes == kWidth ? 1.2 * transposition(item.in_floats, tile) : 0;
    if (!item.layer) return lanes == kChannels ? 8 * vectors(item.out_floats, tile) : kNever;
    const Layer& layer = *item.layer;
    // Rows of a large power of two would all fall on the same few sets of the cache.
    if (lanes == kBatch && (tile * layer.parts == 1 || tile % 128 == 0)) return kNever;
    if (lanes == kWidth && (layer.columns[0].window.stride > 1 || layer.columns[0].window.out == 1)) return kNever;
    double total = lanes == kWidth && layer.columns.size() > 1 ? 2 * transposition(item.out_floats, tile) : 0;
    for (const Phase& row : layer.rows) {
      for (const Phase& column : layer.columns) {
        total += best_method(kernels_, layer.shape(tile, row, column), {lanes, item.may_round_more}, weights_).cycles;
      }
    }
    return total;
  }

  const kernels::Kernels& kernels_;
  std::vector<Work> work_;
  WeightTraffic weights_;
};

}  // namespace

Tuning tune(const Program& program, const std::vector<int>& uses, Index batch, const kernels::Kernels& kernels) {
  const Tuner tuner(program, uses, kernels);
  if (mixes_samples(program)) return tuner.at(batch);

  // Sizes that share the batch out evenly, since a short last tile costs a whole one, and sizes that fill the lanes.
  const auto most =
      std::clamp<Index>(static_cast<Index>(kMostTileFloats / tuner.largest_step()), 1, std::min<Index>(batch, 4096));
  std::set<Index> tiles{even_share(batch, most)};
  for (Index power = 1; power <= most; power *= 2) {
    for (const Index size : {power, 3 * power}) {
      if (size <= most) tiles.insert(even_share(batch, size));
    }
  }
  for (const Index vectors : {1, 2, 3, 4, 6, 9, 12}) {
    if (vectors * kernels.lanes <= most) tiles.insert(vectors * kernels.lanes);
  }

  Tuning best;
  double best_cycles = kNever;
  for (const Index tile : tiles) {
    Tuning tuning = tuner.at(tile);
    const double cycles = tuning.tile_cycles * static_cast<double>(ceil_div(batch, tile));
    if (cycles < best_cycles) {
      best = std::move(tuning);
      best_cycles = cycles;
    }
  }
  return best;
}

}  // namespace netc::engine
