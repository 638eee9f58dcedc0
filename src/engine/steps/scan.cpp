#include "engine/steps/scan.h"

#include "engine/steps/elementwise.h"
#include "engine/sweep.h"

namespace netc::engine {

View emit_scan(Planner& planner, const std::vector<View>& operands) {
  enum : std::uint8_t { kQ, kK, kV, kDecay, kBeta, kOut };
  std::vector<View> views = operands;
  views[kDecay] = Chain(views[kDecay]).then({Function::Exp}).emit(planner);
  for (View& view : views) view = planner.in_lanes(view, row_major(4));
  if (views.size() == kBeta) views.push_back({.shape = views[kV].shape, .strides = Strides(4)});
  views.push_back(planner.allocate(views[kV].shape));

  const Shape& shape = views[kV].shape;
  const Index depth = views[kQ].shape[kFeature];
  const Index widest = kernels::kScanVectors * planner.kernels().lanes;
  std::vector<Loop> loops{{shape[kExample]}, {shape[kHead]}};
  Offsets steps{};
  for (size_t i = 0; i < views.size(); ++i) {
    loops[0].strides[i] = views[i].strides[kExample];
    loops[1].strides[i] = views[i].strides[kHead];
    steps[i] = views[i].strides[kPosition];
  }
  const Sweep sweep(loops, {{}, 1}, {{shape[kFeature], {0, 0, 1, 0, 0, 1}}, widest},
                    8 * kTaskCycles / (depth * shape[kPosition]));
  const std::vector<Place> places(views.begin(), views.end());
  const kernels::Scan geometry{.decay_step = views[kDecay].shape[kFeature] > 1 ? 1 : 0,
                               .out_stride = steps[kOut],
                               .positions = shape[kPosition],
                               .depth = depth};
  Step step{.kind = "scan",
            .reads = {places.begin(), places.end() - 1},
            .writes = {places.back()},
            .tasks = sweep.tasks(),
            .scratch_floats = depth * widest,
            .multiplies = true};
  step.run = [sweep, places, steps, geometry, &kernels = planner.kernels()](const TaskMemory& memory, Index task) {
    sweep.run(task, [&](const Offsets& at, Index, Index length) {
      const auto sequence = [&](size_t i) { return kernels::Scan::Sequence{memory.at(places[i], at[i]), steps[i]}; };
      kernels::Scan scan = geometry;
      scan.q = sequence(kQ);
      scan.k = sequence(kK);
      scan.v = sequence(kV);
      scan.decay = sequence(kDecay);
      scan.beta = sequence(kBeta);
      scan.out = memory.at(places[kOut], at[kOut]);
      scan.length = length;
      scan.state = memory.scratch;
      kernels.scan(scan);
    });
  };
  planner.add(std::move(step));
  return views.back();
}

}  // namespace netc::engine
