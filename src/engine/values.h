#pragma once

#include <optional>

#include "engine/constants.h"
#include "engine/planner.h"

namespace netc::engine {

/// Half-precision values are kept as float32 between steps.
DType working_type(DType dtype);

/// Where each of a program's values lies, for one tile. Groups put their results here. Constants and rearrangements are
/// made when they are first asked for, so one that its readers see through is never stored.
class Values {
 public:
  Values(const Program& program, const Constants& constants, WeightStore& store, Plan& plan, Planner& planner)
      : program_(program),
        constants_(constants),
        store_(store),
        plan_(plan),
        planner_(planner),
        views_(program.instructions.size()) {}

  void set(ValueId id, View view) { views_[id] = std::move(view); }
  const View& get(ValueId id);
  std::vector<View> get(const std::vector<ValueId>& ids);
  [[nodiscard]] Shape tile_shape(ValueId id) const;

  /// Tells a profile that the steps from `first_step` on, if nothing has claimed them, do the work of these
  /// instructions.
  void attribute(size_t first_step, const std::vector<ValueId>& ids);

 private:
  View make_constant(ValueId id);
  View rearrange(ValueId id);

  const Program& program_;
  const Constants& constants_;
  WeightStore& store_;
  Plan& plan_;
  Planner& planner_;
  std::vector<std::optional<View>> views_;
  std::map<const void*, View> constant_views_;  // Tied constants are one buffer, and so share their copies too.
};

}  // namespace netc::engine
