#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/job/result.h"
#include "cli/options.h"

namespace netc {

/// `--top`: each example's best classes, with their scores. Of equal scores the lower class comes first, and a NaN
/// comes before all others, so that it is seen.
class TopClasses {
 public:
  /// It reads the file of `--classes`.
  TopClasses(Result result, const Options& options, const Console& console);

  /// Text is printed at once, so that memory does not grow with the batch. JSON is kept.
  void take(const Tensor& rows);

  [[nodiscard]] const Result& result() const { return result_; }
  /// A list for each example so far. It is text, since a tree of objects would take ten times the memory.
  [[nodiscard]] std::string json() const { return "[" + json_rows_ + "]"; }

 private:
  void read_names(const std::string& path);
  [[nodiscard]] std::string score_text(double score) const;
  [[nodiscard]] std::string line_for(std::span<const Index> best, const double* scores) const;
  [[nodiscard]] std::string json_for(std::span<const Index> best, const double* scores) const;

  Result result_;
  const Console& console_;
  bool as_json_;
  Index count_;
  std::vector<std::string> names_;  ///< Escaped for the format. Empty if the classes have only numbers.
  std::string json_rows_;
};

}  // namespace netc
