#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cli/job/result.h"
#include "cli/job/selection.h"

namespace netc {

/// Counts how often the largest score on a result's last axis is at its label. A single score stands for class 1 if
/// it is above the threshold, and otherwise for class 0. Scores with a NaN are wrong.
class Accuracy {
 public:
  Accuracy(Result result, std::shared_ptr<ArrayReader> labels, const Selection& selection,
           std::optional<float> threshold);

  void take(const Tensor& rows);
  void finish() { labels_->finish(); }

  [[nodiscard]] const Result& result() const { return result_; }
  [[nodiscard]] Index correct() const { return correct_; }
  [[nodiscard]] Index total() const { return total_; }
  /// NaN for an empty batch.
  [[nodiscard]] double share() const;

 private:
  [[nodiscard]] Index predicted_class(std::span<const float> scores) const;

  Result result_;
  std::shared_ptr<ArrayReader> labels_;
  std::optional<float> threshold_;
  Index correct_ = 0;
  Index total_ = 0;
};

}  // namespace netc
