#pragma once

#include <memory>

#include "cli/job/result.h"
#include "cli/job/selection.h"

namespace netc {

struct Tolerance {
  double relative;
  double absolute;
};

/// Compares a result with a reference as both stream by. An element agrees if it is within absolute + relative *
/// |expected|, as in numpy.allclose. NaN agrees only with NaN, and integers must be equal.
class Comparison {
 public:
  struct Element {
    Shape index;  ///< Its first entry is a row of the input file.
    double got = 0;
    double expected = 0;
  };

  Comparison(Result result, std::shared_ptr<ArrayReader> reference, const Selection& selection, Tolerance tolerance);

  void take(const Tensor& rows);
  void finish();

  [[nodiscard]] const Result& result() const { return result_; }
  [[nodiscard]] const ArrayReader& reference() const { return *reference_; }
  [[nodiscard]] bool shapes_agree() const { return shapes_agree_; }
  [[nodiscard]] bool passed() const { return shapes_agree_ && mismatches_ == 0; }
  [[nodiscard]] Index mismatches() const { return mismatches_; }
  /// Infinite if only one side of an element is finite.
  [[nodiscard]] double largest_error() const { return largest_error_; }
  /// The one furthest past its tolerance. Nothing if all agree.
  [[nodiscard]] const std::optional<Element>& worst() const { return worst_; }

 private:
  Result result_;
  std::shared_ptr<ArrayReader> reference_;
  Index first_row_;
  Tolerance tolerance_;
  bool shapes_agree_;
  Index compared_ = 0;
  Index mismatches_ = 0;
  double largest_error_ = 0;
  double worst_excess_ = 0;
  std::optional<Element> worst_;
};

}  // namespace netc
