#pragma once

#include <string>
#include <vector>

#include "base/tensor.h"
#include "cli/job/result.h"

namespace netc {

/// Keeps what NumPy would print of a result: all of a small one, else the first and last three along each axis.
class Preview {
 public:
  explicit Preview(Result result);

  void take(const Tensor& rows);

  [[nodiscard]] const Result& result() const { return result_; }
  /// The result's first and last few values, in row-major order.
  [[nodiscard]] std::vector<double> first() const;
  [[nodiscard]] std::vector<double> last() const;

  /// As `print(array)` in Python.
  [[nodiscard]] std::string text() const;

 private:
  void keep(const Tensor& rows, size_t axis, Index offset);

  Result result_;
  std::vector<Shape> kept_;  ///< Indices, for each axis.
  Index rows_seen_ = 0;
  std::vector<double> values_;
};

}  // namespace netc
