#pragma once

#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/job/job.h"

namespace netc {

struct Timing {
  double median_us = 0;
  double min_us = 0;
  double p99_us = 0;
  Index runs = 0;
  int threads = 1;
  std::string_view isa;
  std::vector<StepProfile> steps;  ///< With --profile. Each has its median time.
};

/// It gives the exit status.
int report_bench(const Job& job, const Timing& timing, const Options& options, const Console& console);

}  // namespace netc
