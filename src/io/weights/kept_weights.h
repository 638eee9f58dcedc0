#pragma once

#include <memory>

#include "io/weights/weights_file.h"

namespace netc {

/// A file's tensors, read once and then kept in memory. A network that makes plans as it goes may need a weight again
/// at any time, and by then the user may have rewritten the file.
class KeptWeights {
 public:
  /// It reads nothing yet.
  explicit KeptWeights(WeightsFile file);

  /// The same list. Loading any of its tensors calls `read`.
  [[nodiscard]] const WeightsFile& file() const { return listed_; }

  /// The first call reads every tensor, fails if the file changed meanwhile, and closes it.
  void read() const;

 private:
  struct Tensors;

  std::shared_ptr<Tensors> tensors_;
  WeightsFile listed_;
};

}  // namespace netc
