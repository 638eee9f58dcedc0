#include "cli/job/accuracy.h"

#include <algorithm>
#include <cmath>

namespace netc {

Accuracy::Accuracy(Result result, std::shared_ptr<ArrayReader> labels, const Selection& selection,
                   std::optional<float> threshold)
    : result_(std::move(result)), labels_(std::move(labels)), threshold_(threshold) {
  const Index width = result_.shape.back();
  if (width == 1 && !threshold) {
    fail_at(
        {}, Code::Usage,
        formatted("`{}` is a single score, so --labels needs --threshold X, above which the class is 1", result_.name),
        "the usual X is 0 for a logit, and 0.5 for a probability");
  }
  if (width > 1 && threshold) {
    fail(Code::Usage, "--threshold is for a single score, but `{}` has one for each of {} classes", result_.name,
         width);
  }
  const Shape one_each(result_.shape.begin(), result_.shape.end() - 1);
  Shape as_column = one_each;
  as_column.push_back(1);
  if (!align_rows(*labels_, one_each, selection) && !align_rows(*labels_, as_column, selection)) {
    Origin{labels_->name()}.fail(
        "the labels are {}, but `{}` is {} and so needs {}: one class number for each row of scores",
        to_string(labels_->shape()), result_.name, to_string(result_.shape), to_string(one_each));
  }
}

void Accuracy::take(const Tensor& rows) {
  const Index width = rows.shape.back();
  const Index classes = threshold_ ? 2 : width;
  std::vector<Index> labels(element_count(rows.shape) / width);
  labels_->read(rows.shape[0], DType::Int64, labels.data());
  const Tensor scores = to_row_major(rows, DType::Float32);
  const float* next = scores.as<float>();
  for (const Index label : labels) {
    if (label < 0 || label >= classes) {
      Origin{labels_->name()}.fail("the label {} is not one of the classes 0 to {} of `{}`", label, classes - 1,
                                   result_.name);
    }
    const std::span row(next, width);
    const bool has_nan = std::ranges::any_of(row, [](float score) { return std::isnan(score); });
    if (!has_nan && predicted_class(row) == label) ++correct_;
    next += width;
  }
  total_ += std::ssize(labels);
}

Index Accuracy::predicted_class(std::span<const float> scores) const {
  if (threshold_) return scores[0] > *threshold_ ? 1 : 0;
  return std::ranges::max_element(scores) - scores.begin();
}

double Accuracy::share() const {
  return total_ == 0 ? NAN : static_cast<double>(correct_) / static_cast<double>(total_);
}

}  // namespace netc
