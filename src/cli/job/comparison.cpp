#include "cli/job/comparison.h"

#include <algorithm>
#include <cmath>

namespace netc {
namespace {

constexpr Index kBlock = 8192;

double error_of(double got, double expected) {
  const double error = std::abs(got - expected);
  if (!std::isnan(error)) return error;
  return got == expected || (std::isnan(got) && std::isnan(expected)) ? 0 : HUGE_VAL;
}

Shape position_of(Index flat, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) position[axis] = flat % shape[axis];
  return position;
}

}  // namespace

Comparison::Comparison(Result result, std::shared_ptr<ArrayReader> reference, const Selection& selection,
                       Tolerance tolerance)
    : result_(std::move(result)),
      reference_(std::move(reference)),
      first_row_(selection.first),
      tolerance_(is_float(result_.dtype) ? tolerance : Tolerance{0, 0}),
      shapes_agree_(align_rows(*reference_, result_.shape, selection)) {}

void Comparison::take(const Tensor& rows) {
  if (!shapes_agree_) return;
  const Index width = rows.strides[0];
  const Index step = std::min(ceil_div(kBlock, width), rows.shape[0]);
  std::vector<double> got(step * width);
  std::vector<double> expected(step * width);
  for (Index row = 0; row < rows.shape[0]; row += step) {
    const Index count = std::min(step, rows.shape[0] - row) * width;
    convert(rows.dtype, rows.data.get() + row * width * size_of(rows.dtype), DType::Float64, got.data(), count);
    reference_->read(count / width, DType::Float64, expected.data());
    double largest = largest_error_;
    for (Index at = 0; at < count; ++at) {
      const double error = error_of(got[at], expected[at]);
      if (error > largest) largest = error;
      if (error <= tolerance_.absolute) continue;
      const double excess =
          std::isinf(error) ? error : error - tolerance_.absolute - tolerance_.relative * std::abs(expected[at]);
      if (excess > 0) ++mismatches_;
      if (excess <= worst_excess_) continue;
      worst_excess_ = excess;
      worst_ = {position_of(compared_ + at, result_.shape), got[at], expected[at]};
      worst_->index[0] += first_row_;
    }
    largest_error_ = largest;
    compared_ += count;
  }
}

void Comparison::finish() { reference_->finish(); }

}  // namespace netc
