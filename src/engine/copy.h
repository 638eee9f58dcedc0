#pragma once

#include "engine/sweep.h"
#include "kernels/kernels.h"

namespace netc::engine {

/// Moves elements between any two layouts of one shape and type. The views' buffers and offsets play no part.
class Copy {
 public:
  Copy(const View& from, const View& to);

  [[nodiscard]] bool transposes() const { return transposes_; }
  [[nodiscard]] Index tasks() const { return sweep_.tasks(); }
  /// Whether it transposes, and nearly fills the squares that it does that in. Only then can it apply an activation.
  [[nodiscard]] bool can_activate() const { return can_activate_; }
  void run(const kernels::Kernels& kernels, const void* from, void* to, Index task,
           const kernels::Stage* activation = nullptr) const;
  void run_all(const kernels::Kernels& kernels, const void* from, void* to) const;

 private:
  Sweep arrange(std::vector<Loop> loops);

  DType dtype_;
  bool transposes_ = false;
  bool can_activate_ = false;
  bool one_by_one_ = false;
  Sweep sweep_;
};

}  // namespace netc::engine
