#pragma once

#include <memory>

#include "cli/job/result.h"
#include "cli/job/selection.h"

namespace netc {

/// Counts how often the largest score on a result's last axis is at its label. Scores with a NaN are wrong.
class Accuracy {
 public:
  Accuracy(Result result, std::shared_ptr<ArrayReader> labels, const Selection& selection);

  void take(const Tensor& rows);
  void finish() { labels_->finish(); }

  [[nodiscard]] const Result& result() const { return result_; }
  [[nodiscard]] Index correct() const { return correct_; }
  [[nodiscard]] Index total() const { return total_; }
  /// NaN for an empty batch.
  [[nodiscard]] double share() const;

 private:
  Result result_;
  std::shared_ptr<ArrayReader> labels_;
  Index correct_ = 0;
  Index total_ = 0;
};

}  // namespace netc
