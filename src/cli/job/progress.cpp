#include "cli/job/progress.h"

#include <algorithm>
#include <cmath>

namespace netc {

ProgressBar::ProgressBar(const Console& console, Index total_rows)
    : console_(console), enabled_(console.error_is_terminal()), total_(total_rows) {}

// Spaces erase it, and not an escape code, so that it suits every terminal.
ProgressBar::~ProgressBar() {
  if (width_ > 0) console_.print_error(formatted("\r{:{}}\r", "", width_));
}

void ProgressBar::show(Index rows_done) {
  constexpr auto kInterval = std::chrono::milliseconds(200);
  constexpr int kCells = 24;
  if (!enabled_ || Clock::now() - shown_ < kInterval) return;
  shown_ = Clock::now();
  const double share = static_cast<double>(rows_done) / static_cast<double>(total_);
  const auto left = std::llround(std::chrono::duration<double>(shown_ - start_).count() * (1 - share) / share);
  const std::string line =
      formatted("[{:{}}] {:3}%  {} of {} rows  {}:{:02} left", std::string(static_cast<size_t>(share * kCells), '='),
                kCells, static_cast<int>(share * 100), rows_done, total_, left / 60, left % 60);
  width_ = std::max(width_, line.size());
  console_.print_error(formatted("\r{:{}}", line, width_));
}

}  // namespace netc
