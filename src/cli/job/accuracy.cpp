#include "cli/job/accuracy.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace netc {

Accuracy::Accuracy(Result result, std::shared_ptr<ArrayReader> labels, const Selection& selection)
    : result_(std::move(result)), labels_(std::move(labels)) {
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
  const Index classes = rows.shape.back();
  std::vector<Index> labels(element_count(rows.shape) / classes);
  labels_->read(rows.shape[0], DType::Int64, labels.data());
  const Tensor scores = to_row_major(rows, DType::Float32);
  const float* next = scores.as<float>();
  for (const Index label : labels) {
    if (label < 0 || label >= classes) {
      Origin{labels_->name()}.fail("the label {} is not one of the classes 0 to {} of `{}`", label, classes - 1,
                                   result_.name);
    }
    const std::span row(next, classes);
    const bool has_nan = std::ranges::any_of(row, [](float score) { return std::isnan(score); });
    if (!has_nan && std::ranges::max_element(row) - row.begin() == label) ++correct_;
    next += classes;
  }
  total_ += std::ssize(labels);
}

double Accuracy::share() const {
  return total_ == 0 ? NAN : static_cast<double>(correct_) / static_cast<double>(total_);
}

}  // namespace netc
