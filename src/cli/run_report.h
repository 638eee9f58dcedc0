#pragma once

// What `run`, `bench`, `init` and `export` print. Each function returns the exit status.

#include <span>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/job.h"

namespace netc {

struct Timing {
  double median_us = 0;
  double min_us = 0;
  double p99_us = 0;
  Index runs = 0;
  std::string_view isa;
  std::vector<StepProfile> steps;  ///< With --profile. Each has its median time.
};

int report_run(const Job& job, const Options& options, const Console& console);
int report_bench(const Job& job, const Timing& timing, const Options& options, const Console& console);
int report_files(std::span<const std::string> paths, const Program& program, const Options& options,
                 const Console& console);

}  // namespace netc
