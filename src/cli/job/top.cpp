#include "cli/job/top.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/wording.h"
#include "report/escape.h"

namespace netc {

TopClasses::TopClasses(Result result, const Options& options, const Console& console)
    : result_(std::move(result)),
      console_(console),
      as_json_(options.format == Format::Json),
      count_(std::min(options.top->count, result_.shape.back())) {
  const Shape& shape = result_.shape;
  if (shape.back() == 1 || element_count({shape.begin() + 1, shape.end() - 1}) != 1) {
    fail(Code::Usage, "--top needs one row of scores for each example, with two classes or more, but `{}` is {}",
         result_.name, to_string(shape));
  }
  if (!options.classes.empty()) read_names(options.classes);
}

void TopClasses::read_names(const std::string& path) {
  const Origin origin{path};
  const Index classes = result_.shape.back();
  names_ = read_lines(path, Code::Data);
  while (!names_.empty() &&
         (names_.back().empty() || (std::ssize(names_) > classes && trimmed(names_.back()).empty()))) {
    names_.pop_back();
  }
  if (std::ssize(names_) != classes) {
    origin.fail("the file has {}, but `{}` has {} classes: write one name a line, and nothing else",
                count_of(std::ssize(names_), "line"), result_.name, classes);
  }
  for (size_t line = 0; line < names_.size(); ++line) {
    // A name that is only a space stays one, as in a model that predicts characters.
    const std::string name(trimmed(names_[line]).empty() ? names_[line] : trimmed(names_[line]));
    if (name.empty()) origin.fail("line {} is blank, so class {} has no name", line + 1, line);
    if (name.find('\t') != std::string::npos) {
      origin.fail("line {} holds a tab, which separates the fields of --top: write only the name", line + 1);
    }
    names_[line] = as_json_ ? nlohmann::json(name).dump() : line_text(name);
  }
}

void TopClasses::take(const Tensor& rows) {
  const Index classes = rows.shape.back();
  std::vector<double> scores(classes);
  const auto is_better = [&](Index a, Index b) {
    if (std::isnan(scores[a]) != std::isnan(scores[b])) return std::isnan(scores[a]);
    return scores[a] > scores[b] || (!(scores[a] < scores[b]) && a < b);
  };
  std::vector<Index> order(classes);
  std::string lines;
  for (Index row = 0; row < rows.shape[0]; ++row) {
    convert(rows.dtype, rows.data.get() + row * classes * size_of(rows.dtype), DType::Float64, scores.data(), classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count_, is_better);
    const std::span best = std::span(order).first(count_);
    if (as_json_) {
      json_rows_ += (json_rows_.empty() ? "" : ",") + json_for(best, scores.data());
    } else {
      lines += line_for(best, scores.data());
    }
  }
  console_.print(lines);
}

/// The shortest that reads back the same.
std::string TopClasses::score_text(double score) const {
  if (std::isnan(score)) return "nan";
  const bool fits_float = is_float(result_.dtype) && result_.dtype != DType::Float64;
  return fits_float ? formatted("{}", static_cast<float>(score)) : formatted("{}", score);
}

std::string TopClasses::line_for(std::span<const Index> best, const double* scores) const {
  const auto fields = [&](Index each) {
    return formatted("{}\t{}", names_.empty() ? std::to_string(each) : names_[each], score_text(scores[each]));
  };
  return join(best, "\t", fields) + "\n";
}

std::string TopClasses::json_for(std::span<const Index> best, const double* scores) const {
  const auto object = [&](Index each) {
    const std::string_view quote = std::isfinite(scores[each]) ? "" : "\"";  // JSON has no NaN or infinity.
    return formatted(R"({{"class":{0},"score":{1}{2}{1}{3}}})", each, quote, score_text(scores[each]),
                     names_.empty() ? "" : ",\"name\":" + names_[each]);
  };
  return "[" + join(best, ",", object) + "]";
}

}  // namespace netc
