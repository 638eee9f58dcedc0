#include "cli/job/preview.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"

namespace netc {
namespace {

// NumPy's default print options.
constexpr Index kThreshold = 1000;
constexpr Index kEdgeItems = 3;
constexpr int kPrecision = 8;
constexpr size_t kLineWidth = 75;

double rounded_to(DType dtype, double value) {
  double narrow = 0;
  convert(DType::Float64, &value, dtype, &narrow, 1);
  convert(dtype, &narrow, DType::Float64, &value, 1);
  return value;
}

std::string with_decimals(double value, int decimals, bool scientific) {
  return scientific ? formatted("{:#.{}e}", value, decimals) : formatted("{:#.{}f}", value, decimals);
}

/// The fewest that tell `value` from its neighbours in `dtype`.
int decimals_for(double value, DType dtype, bool scientific) {
  for (int decimals = 0; decimals <= kPrecision; ++decimals) {
    const std::string text = with_decimals(value, decimals, scientific);
    if (rounded_to(dtype, parse_number<double>(text).value_or(0)) == value) return decimals;
  }
  const std::string text = with_decimals(value, kPrecision, scientific);
  return scientific ? kPrecision : static_cast<int>(text.find_last_not_of('0') - text.find('.'));
}

std::vector<std::string> float_texts(const std::vector<double>& values, DType dtype) {
  double least = HUGE_VAL;
  double most = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  const bool scientific = most >= 1e8 || least < 1e-4 || most / least > 1e3;
  std::vector<int> decimals;
  decimals.reserve(values.size());
  for (const double value : values) {
    decimals.push_back(std::isfinite(value) ? decimals_for(value, dtype, scientific) : 0);
  }
  const int widest = std::ranges::max(decimals);
  std::vector<std::string> texts;
  for (size_t at = 0; at < values.size(); ++at) {
    if (!std::isfinite(values[at])) {
      texts.push_back(std::isnan(values[at]) ? "nan" : formatted("{}", values[at]));
    } else {
      const int shown = scientific ? widest : decimals[at];
      texts.push_back(with_decimals(values[at], shown, scientific) + std::string(widest - shown, ' '));
    }
  }
  return texts;
}

/// All of one width.
std::vector<std::string> texts_of(const std::vector<double>& values, DType dtype) {
  std::vector<std::string> texts;
  if (is_float(dtype)) {
    texts = float_texts(values, dtype);
  } else {
    for (const double value : values) {
      texts.push_back(dtype != DType::Bool ? formatted("{:.0f}", value) : std::string(value != 0 ? " True" : "False"));
    }
  }
  const size_t width = std::ranges::max(texts, {}, &std::string::size).size();
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

struct Printer {
  const std::vector<Shape>& kept;
  std::vector<std::string> texts;
  size_t next = 0;
  std::string out;

  void separate(size_t axis, size_t next_width) {
    const size_t inner_axes = kept.size() - 1 - axis;
    const size_t column = out.size() - (out.rfind('\n') + 1);
    if (inner_axes == 0 && column + 1 + next_width + kept.size() <= kLineWidth) {
      out += ' ';
      return;
    }
    out.erase(out.find_last_not_of(' ') + 1);
    out += std::string(std::max<size_t>(inner_axes, 1), '\n') + std::string(axis + 1, ' ');
  }

  void print(size_t axis) {
    if (axis == kept.size()) {
      out += texts[next++];
      return;
    }
    out += '[';
    for (size_t at = 0; at < kept[axis].size(); ++at) {
      if (at > 0 && kept[axis][at] != kept[axis][at - 1] + 1) {
        separate(axis, 3);
        out += "...";
      }
      if (at > 0) separate(axis, texts[0].size());
      print(axis + 1);
    }
    out += ']';
  }
};

}  // namespace

Preview::Preview(Result result) : result_(std::move(result)) {
  const Index count = element_count(result_.shape);
  for (const Index extent : result_.shape) {
    Shape& indices = kept_.emplace_back();
    for (Index index = 0; index < extent && count > 0; ++index) {
      if (count > kThreshold && index == kEdgeItems) index = std::max(index, extent - kEdgeItems);
      indices.push_back(index);
    }
  }
}

void Preview::take(const Tensor& rows) {
  for (const Index row : kept_[0]) {
    if (row >= rows_seen_ && row < rows_seen_ + rows.shape[0]) keep(rows, 1, (row - rows_seen_) * rows.strides[0]);
  }
  rows_seen_ += rows.shape[0];
}

void Preview::keep(const Tensor& rows, size_t axis, Index offset) {
  if (axis == kept_.size()) {
    convert(rows.dtype, rows.data.get() + offset * size_of(rows.dtype), DType::Float64, &values_.emplace_back(), 1);
    return;
  }
  for (const Index index : kept_[axis]) keep(rows, axis + 1, offset + index * rows.strides[axis]);
}

std::vector<double> Preview::first() const {
  return {values_.begin(), values_.begin() + std::min(kEdgeItems, std::ssize(values_))};
}

std::vector<double> Preview::last() const {
  return {values_.end() - std::min(kEdgeItems, std::ssize(values_)), values_.end()};
}

std::string Preview::text() const {
  if (values_.empty()) return "[]\n";
  Printer printer{kept_, texts_of(values_, result_.dtype)};
  printer.print(0);
  return printer.out + "\n";
}

}  // namespace netc
