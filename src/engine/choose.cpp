#include "engine/choose.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>

#include "engine/constants.h"
#include "engine/layers/convolution.h"

namespace netc::engine {
namespace {

constexpr std::array kLayouts{kChannels, kBatch, kWidth};
using ByLayout = std::array<double, kLayouts.size()>;
constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kMostTileFloats = 4 << 20;  // For a step's operands, unless one example needs more.
/// Methods may add this much to the weights' memory in all, or as much again as the weights take if that is more.
constexpr Index kSpareFloats = 24 << 20;

double real(Index value) { return static_cast<double>(value); }
double floats_of(const Type& type) { return real(element_count(type.shape)); }

/// Something that each tile must have done to it. Sizes are those of one example.
struct Work {
  double in_floats, out_floats;
  const Layer* layer = nullptr;
  size_t group = 0;
  bool needs_channels = false;  // Its last axis must be in the lanes.
  bool blends_pixels = false;   // Its pixels must not be.
  double steps = 1;
  double norm_rows = 0;  // If it normalises its last axis, which costs sums across lanes when that is in them.

  [[nodiscard]] bool cares_for_layout() const {
    return layer != nullptr || needs_channels || blends_pixels || norm_rows > 0;
  }
};

Work work_of(const Program& program, const Group& group, size_t index) {
  const auto& [primitive, operands, type, node] = program.instructions[group.head];
  const Type& in = program.type(operands[0]);
  Work work{.in_floats = in.batched ? floats_of(in) : 0, .out_floats = floats_of(type), .group = index};
  if (group.layer) {
    work.layer = &*group.layer;
    return work;
  }
  work.needs_channels = is_any_of<prim::MatMul, prim::Attention, prim::Scan, prim::Route, prim::Gather>(primitive);
  work.blends_pixels = is_any_of<prim::Pool, prim::Sample>(primitive);
  const auto* norm = std::get_if<prim::Normalize>(&primitive);
  if (norm != nullptr) work.steps = norm->groups > 1 ? 7 : 3;  // Its statistics, and spreading those of groups.
  if (norm != nullptr && norm->axes[0] + 1 == std::ssize(in.shape)) {
    work.norm_rows = work.in_floats / real(in.shape.back());
  }
  return work;
}

std::vector<Work> list_work(const Program& program, const std::vector<Group>& groups) {
  std::vector<Work> work;
  for (size_t index = 0; index < groups.size(); ++index) {
    const Work item = work_of(program, groups[index], index);
    work.push_back(item);
    const bool needs_a_map = std::ranges::count(groups[index].epilogues, FusedMap::Other, &FusedMap::role) > 0;
    if (needs_a_map) work.push_back({item.out_floats, item.out_floats});
  }
  for (const Port& port : program.outputs) {  // Each may need a copy.
    if (groups.empty() || groups.back().result() != port.value) {
      work.push_back({0, floats_of(program.type(port.value))});
    }
  }
  return work;
}

/// Tied weights count once.
Index distinct_weights(const Program& program, const std::vector<Group>& groups) {
  std::set<std::string> seen;
  Index floats = 0;
  for (const Group& group : groups) {
    if (group.layer && seen.insert(identity_of(program, group.layer->weight)).second) {
      floats = checked_add(floats, element_count(program.type(group.layer->weight).shape));
    }
  }
  return floats;
}

class Chooser {
 public:
  Chooser(const Program& program, const std::vector<Group>& groups, const Machine& machine, const Overrides& overrides)
      : program_(program),
        groups_(groups),
        machine_(machine),
        overrides_(overrides),
        work_(list_work(program, groups)),
        weight_floats_(distinct_weights(program, groups)),
        weights_{.cached = 2 * weight_floats_ <= 3 * machine.cached_floats,
                 .floats_per_cycle = weight_floats_ <= machine.last_level_floats ? machine.last_level_floats_per_cycle
                                                                                 : machine.memory_floats_per_cycle} {}

  [[nodiscard]] Index best_tile(Index batch) const {
    const std::set<Index> tiles = tiles_to_try(batch);
    if (tiles.size() == 1) return *tiles.begin();
    Index best = *tiles.begin();
    double best_cycles = kNever;
    for (const Index tile : tiles) {
      const double cycles = choose_layouts(tile).tile_cycles * real(ceil_div(batch, tile));
      if (cycles < best_cycles) {
        best = tile;
        best_cycles = cycles;
      }
    }
    return best;
  }

  [[nodiscard]] Schedule best_schedule(Index tile) const {
    Schedule best = choose_layouts(tile);
    choose_methods(best);
    for (size_t index = 0; index < groups_.size(); ++index) {
      if (groups_[index].layer) best.layers[index].absorbed = absorbed(groups_[index], best.layers[index], best.tile);
    }
    return best;
  }

 private:
  /// Sizes that share the batch out evenly, since a short last tile costs a whole one, and sizes that fill the lanes.
  [[nodiscard]] std::set<Index> tiles_to_try(Index batch) const {
    if (mixes_samples(program_)) return {batch};
    double largest = 1;
    for (const Work& item : work_) largest = std::max(largest, item.in_floats + item.out_floats);
    for (const Instruction& instruction : program_.instructions) {
      if (instruction.type.batched) largest = std::max(largest, floats_of(instruction.type));
    }
    const auto most = std::clamp<Index>(static_cast<Index>(kMostTileFloats / largest), 1, std::min<Index>(batch, 4096));
    std::set<Index> tiles{even_share(batch, most)};
    for (Index power = 1; power <= most; power *= 2) {
      for (const Index size : {power, 3 * power}) {
        if (size <= most) tiles.insert(even_share(batch, size));
      }
    }
    for (const Index vectors : {1, 2, 3, 4, 6, 9, 12}) {
      if (vectors * machine_.kernels->lanes <= most) tiles.insert(vectors * machine_.kernels->lanes);
    }
    return tiles;
  }

  /// The cheapest layouts, by dynamic programming along the work, as if it were a chain. `best` has the least cycles so
  /// far that end in each layout. A piece of work either keeps the layout before it, or transposes from the cheapest.
  [[nodiscard]] Schedule choose_layouts(Index tile) const {
    Schedule schedule{.tile = tile, .weights = weights_, .layers = std::vector<LayerChoice>(groups_.size())};
    ByLayout best{};
    std::vector<std::array<size_t, kLayouts.size()>> came_from;
    const Work* previous = nullptr;
    for (const Work& item : work_) {
      schedule.tile_cycles += traffic(item, tile);
      if (!item.cares_for_layout()) continue;
      if (previous == nullptr) best = port_costs(item, item.in_floats, /*entering=*/true, tile);
      const size_t cheapest = std::ranges::min_element(best) - best.begin();
      const double switched = best[cheapest] + transposition(item.in_floats, tile);
      came_from.emplace_back();
      for (size_t layout = 0; layout < kLayouts.size(); ++layout) {
        const bool keeps = previous == nullptr || best[layout] <= switched;
        came_from.back()[layout] = keeps ? layout : cheapest;
        best[layout] = (keeps ? best[layout] : switched) + cycles(item, kLayouts[layout], tile);
      }
      previous = &item;
    }
    if (previous == nullptr) return schedule;

    const ByLayout leaving = port_costs(*previous, work_.back().out_floats, /*entering=*/false, tile);
    for (size_t layout = 0; layout < kLayouts.size(); ++layout) best[layout] += leaving[layout];
    size_t layout = std::ranges::min_element(best) - best.begin();
    schedule.tile_cycles += best[layout];
    for (const Work& item : std::views::reverse(work_)) {
      if (!item.cares_for_layout()) continue;
      schedule.layers[item.group].lanes = kLayouts[layout];
      layout = came_from.back()[layout];
      came_from.pop_back();
    }
    return schedule;
  }

  /// Each part gets its fastest method, while the memory lasts. Those that save the most cycles for each float go
  /// first.
  void choose_methods(Schedule& schedule) const {
    struct Wish {
      Method* slot;
      Candidate fastest;
      Method lean;  // The fastest that takes no more memory.
      double saving_per_float;
    };
    std::vector<Wish> wishes;
    for (const Work& item : work_) {
      if (item.layer == nullptr) continue;
      LayerChoice& choice = schedule.layers[item.group];
      choice.methods.resize(item.layer->parts.size());
      for (size_t part = 0; part < choice.methods.size(); ++part) {
        const ConvShape shape = item.layer->shape(schedule.tile, item.layer->parts[part]);
        const Candidate fastest = best_candidate(shape, choice.lanes, /*may_take_memory=*/true);
        const Candidate lean = best_candidate(shape, choice.lanes, /*may_take_memory=*/false);
        const double saving = (lean.cycles - fastest.cycles) / real(fastest.extra_floats + 1);
        wishes.push_back({&choice.methods[part], fastest, lean.method, saving});
      }
    }
    std::ranges::stable_sort(wishes, std::greater{}, &Wish::saving_per_float);
    Index spare = std::max(kSpareFloats, weight_floats_);
    for (const Wish& wish : wishes) {
      const bool fits = wish.fastest.extra_floats <= spare;
      *wish.slot = fits ? wish.fastest.method : wish.lean;
      if (fits) spare -= wish.fastest.extra_floats;
    }
  }

  [[nodiscard]] Candidate best_candidate(const ConvShape& shape, ImageAxis lanes, bool may_take_memory) const {
    std::vector<Candidate> all = candidates(machine_, shape, lanes, weights_);
    if (!may_take_memory) std::erase_if(all, [](const Candidate& candidate) { return candidate.extra_floats > 0; });
    for (Candidate& candidate : all) {
      if (candidate.method == overrides_.method) candidate.cycles = 0;
    }
    return *std::ranges::min_element(all, {}, &Candidate::cycles);
  }

  [[nodiscard]] size_t absorbed(const Group& group, const LayerChoice& choice, Index tile) const {
    const Layer& layer = *group.layer;
    // With pixels in the lanes, the parts of a transposed convolution write rows that are interleaved afterwards, and
    // so do not lie as a residual does.
    const bool interleaves = choice.lanes == kWidth && layer.column_parts > 1;
    const auto next = std::ranges::find_if(group.epilogues, [&](const FusedMap& fused) {
      return fused.role == FusedMap::Other || (fused.role == FusedMap::Residual && interleaves);
    });
    const size_t count = next - group.epilogues.begin();
    if (next == group.epilogues.end() || !kernels::is_common_activation(next->map.function)) return count;

    // A product of one column waits on its loads, and has the time and the registers for an activation. Wider ones do
    // not.
    const kernels::Kernels& kernels = *machine_.kernels;
    const auto* direct = std::get_if<method::Direct>(&choice.methods[0]);
    const ConvShape shape = layer.shape(tile, layer.parts[0]);
    const bool one_column = choice.lanes == kChannels && shape.out_channels <= kernels.lanes &&
                            nearly_fills(shape.out_channels, kernels.lanes);
    const bool activates = kernels.activates_one_column && one_column && shape.is_whole_layer && direct != nullptr &&
                           !direct->keeps_16_bits;
    return activates ? count + 1 : count;
  }

  [[nodiscard]] double vectors(double floats, Index tile) const {
    return floats * real(tile) / real(machine_.kernels->lanes);
  }
  [[nodiscard]] double transposition(double floats, Index tile) const {
    return machine_.step_cycles + machine_.transpose_cycles * vectors(floats, tile);
  }

  /// Of moving between each layout and the caller's, which is row-major.
  [[nodiscard]] ByLayout port_costs(const Work& item, double floats, bool entering, Index tile) const {
    const double moved = transposition(floats, tile);
    if (item.blends_pixels) return {moved, moved, 0};
    if (item.layer == nullptr || item.layer->is_linear()) return {0, moved, moved};
    // With pixels in the lanes, the input is copied so that the kernel may read past its end.
    return {entering && item.layer->in_channels <= kFewChannels ? 0 : moved, moved, entering ? moved / 2 : 0};
  }

  /// The fixed cost of its steps, and that of its operands' trips beyond the first-level cache.
  [[nodiscard]] double traffic(const Work& item, Index tile) const {
    const double floats = (item.in_floats + item.out_floats) * real(tile);
    const double caches = floats / real(machine_.cached_floats);
    // The cycles for each cache line that arithmetic does not hide: few in the second level, and ever more beyond.
    double per_line = caches <= 2 ? 1.5 : 2 + std::log2(caches) / 2;
    if (caches <= 1) per_line = floats <= 1.35 * real(machine_.first_level_floats) ? 0.4 : 0.8;
    return item.steps * machine_.step_cycles + per_line * floats / kernels::kMostLanes;
  }

  /// Only what differs between layouts matters.
  [[nodiscard]] double cycles(const Work& item, ImageAxis lanes, Index tile) const {
    constexpr double kCyclesAcrossLanes = 16;  // For each row of a norm.
    constexpr double kUncountedCycles = 8;     // For each vector of a result whose work is not estimated.
    if (item.norm_rows > 0) return lanes == kChannels ? kCyclesAcrossLanes * item.norm_rows * real(tile) : 0;
    // A pool transposes for itself. It costs a little more here, so that an earlier layer does not leave that to it.
    if (item.blends_pixels) return lanes == kWidth ? 1.2 * transposition(item.in_floats, tile) : 0;
    if (item.layer == nullptr) return lanes == kChannels ? kUncountedCycles * vectors(item.out_floats, tile) : kNever;

    const Layer& layer = *item.layer;
    const Window& across = layer.parts[0].x.window;
    // Rows of a large power of two would all fall on the same few sets of the cache.
    const bool crowds_sets = tile % (8 * machine_.kernels->lanes) == 0;
    if (lanes == kBatch && (tile * layer.batch_multiple == 1 || crowds_sets)) return kNever;
    if (lanes == kWidth && (across.stride > 1 || across.out == 1)) return kNever;
    double total = lanes == kWidth && layer.column_parts > 1 ? 2 * transposition(item.out_floats, tile) : 0;
    for (const Subconvolution& part : layer.parts) {
      total += best_candidate(layer.shape(tile, part), lanes, /*may_take_memory=*/true).cycles;
    }
    constexpr double kLastResort = 1e15;
    return overrides_.lanes.value_or(lanes) == lanes ? total : total + kLastResort;
  }

  const Program& program_;
  const std::vector<Group>& groups_;
  const Machine& machine_;
  const Overrides& overrides_;
  std::vector<Work> work_;
  Index weight_floats_;
  WeightTraffic weights_;
};

}  // namespace

Index choose_tile(const Program& program, const std::vector<Group>& groups, Index batch, const Machine& machine,
                  const Overrides& overrides) {
  return Chooser(program, groups, machine, overrides).best_tile(batch);
}

Schedule choose(const Program& program, const std::vector<Group>& groups, Index tile, const Machine& machine,
                const Overrides& overrides) {
  return Chooser(program, groups, machine, overrides).best_schedule(tile);
}

}  // namespace netc::engine
