#pragma once

#include <chrono>

#include "base/index.h"
#include "cli/console.h"

namespace netc {

/// A line on standard error, if that is a terminal and the job turns out to be slow. The destructor erases it.
class ProgressBar {
 public:
  ProgressBar(const Console& console, Index total_rows);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(Index rows_done);

 private:
  using Clock = std::chrono::steady_clock;

  const Console& console_;
  bool enabled_;
  Index total_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
  size_t width_ = 0;
};

}  // namespace netc
