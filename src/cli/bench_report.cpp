#include "cli/bench_report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "cli/job/verdicts.h"
#include "report/table.h"

namespace netc {
namespace {

std::string duration_text(double microseconds) {
  if (microseconds < 1e3) return formatted("{:.2f} us", microseconds);
  return microseconds < 1e6 ? formatted("{:.3f} ms", microseconds / 1e3) : formatted("{:.3f} s", microseconds / 1e6);
}

double gigaflops(double macs_per_example, const Job& job, double microseconds) {
  return microseconds > 0 ? 2e-3 * macs_per_example * static_cast<double>(job.examples()) / microseconds : 0;
}

std::string nodes_text(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 4;
  return names.size() <= kMostListed ? join(names, " ")
                                     : formatted("{} ... {} ({} nodes)", names.front(), names.back(), names.size());
}

void add_profile(std::string& text, Json& document, const Job& job, const std::vector<StepProfile>& steps) {
  double total = 0;
  for (const StepProfile& step : steps) total += step.seconds;
  Table table{{{"step", "kind", "nodes", "time", "share", "GFLOP/s"}}, 3};
  Json& list = document["profile"] = Json::array();
  for (const StepProfile& step : steps) {
    const double share = total > 0 ? step.seconds / total : 0;
    const double rate = gigaflops(step.macs, job, step.seconds * 1e6);
    table.rows.push_back({std::to_string(list.size()), step.kind, nodes_text(step.nodes),
                          duration_text(step.seconds * 1e6), formatted("{:.1f}%", 100 * share),
                          step.macs > 0 ? formatted("{:.1f}", rate) : "-"});
    Json& entry = list.emplace_back();
    entry["kind"] = step.kind;
    entry["nodes"] = step.nodes;
    entry["us"] = step.seconds * 1e6;
    entry["share"] = share;
    entry["gflops"] = rate;
  }
  text += "\n" + table.text();
}

}  // namespace

int report_bench(const Job& job, const Timing& timing, const Options& options, const Console& console) {
  const double per_second = static_cast<double>(job.examples()) * 1e6 / timing.median_us;
  const double rate = gigaflops(static_cast<double>(job.network().macs()), job, timing.median_us);
  std::string text = formatted("Batch {} on {}, {}: {} runs\n", job.examples(), count_of(timing.threads, "thread"),
                               timing.isa, timing.runs);
  text += formatted("Latency: median {}, min {}, p99 {}\n", duration_text(timing.median_us),
                    duration_text(timing.min_us), duration_text(timing.p99_us));
  text += formatted("Throughput: {} examples/s, {:.1f} GFLOP/s\n",
                    per_second < 100 ? formatted("{:.3g}", per_second) : with_commas(std::llround(per_second)), rate);
  Json document;
  document["median_us"] = timing.median_us;
  document["min_us"] = timing.min_us;
  document["p99_us"] = timing.p99_us;
  document["runs"] = timing.runs;
  document["threads"] = timing.threads;
  document["isa"] = timing.isa;
  document["batch"] = job.examples();
  document["examples_per_second"] = per_second;
  document["gflops"] = rate;
  if (options.profile) add_profile(text, document, job, timing.steps);
  return conclude(job, text, std::move(document), options, console);
}

}  // namespace netc
