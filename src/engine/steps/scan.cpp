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
  planner.add(
      {.kind = "scan",
       .reads = {places.begin(), places.end() - 1},
       .writes = {places.back()},
       .tasks = sweep.tasks(),
       .run =
           [=, &kernels = planner.kernels(), positions = shape[kPosition],
            decay_step = views[kDecay].shape[kFeature] > 1 ? 1 : 0](const Frame& frame, Index task) {
             sweep.run(task, [&](const Offsets& at, Index, Index length) {
               const auto of = [&](size_t i) { return kernels::Scan::Sequence{frame.at(places[i], at[i]), steps[i]}; };
               kernels.scan({of(kQ), of(kK), of(kV), of(kDecay), of(kBeta), decay_step,
                             frame.at(places[kOut]) + at[kOut], steps[kOut], positions, depth, length, frame.scratch});
             });
           },
       .scratch_floats = depth * widest,
       .multiplies = true});
  return views.back();
}

}  // namespace netc::engine
