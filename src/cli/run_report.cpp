#include "cli/run_report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "program/costs.h"
#include "report/json.h"
#include "report/table.h"

namespace netc {
namespace {

const Comparison* first_mismatch(const Job& job) {
  const auto found = std::ranges::find(job.comparisons(), false, &Comparison::passed);
  return found == job.comparisons().end() ? nullptr : &*found;
}

std::string verdict_of(const Comparison& comparison) {
  const Shape& shape = comparison.result().shape;
  if (!comparison.shapes_agree()) {
    return formatted("its shape is {}, expected {}", to_string(shape), to_string(comparison.reference().shape()));
  }
  if (comparison.passed()) return formatted("largest error {:.2g}", comparison.largest_error());
  const auto& [index, got, expected] = *comparison.worst();
  return formatted("{} of {} values differ; the worst, at {}, is {:.8g}, expected {:.8g}", comparison.mismatches(),
                   element_count(shape), to_string(index), got, expected);
}

std::vector<Diagnostic> failed_checks(const Job& job, const Options& options) {
  std::vector<Diagnostic> failures;
  if (const Comparison* first = first_mismatch(job)) {
    failures.push_back({Code::Data,
                        formatted("`{}` {}: {}", first->result().name,
                                  job.comparisons().size() > 1 ? "is the first that does not match" : "does not match",
                                  verdict_of(*first)),
                        first->reference().name()});
  }
  if (options.min_accuracy && !(job.accuracy()->share() >= *options.min_accuracy)) {
    failures.push_back(
        {Code::Data, formatted("the accuracy is {} of {}, which is below --min-accuracy {}", job.accuracy()->correct(),
                               job.accuracy()->total(), *options.min_accuracy)});
  }
  return failures;
}

std::string verdicts_text(const Job& job) {
  Table table;
  for (const Comparison& comparison : job.comparisons()) {
    table.rows.push_back(
        {comparison.result().name, comparison.passed() ? "matches" : "DIFFERS", verdict_of(comparison)});
  }
  std::string text = table.rows.empty() ? "" : table.text();
  if (const auto& accuracy = job.accuracy()) {
    text +=
        formatted("Accuracy: {:.2f}% ({} of {})\n", 100 * accuracy->share(), accuracy->correct(), accuracy->total());
  }
  return text;
}

/// JSON has no NaN or infinity, and null would not say which it was.
Json value_json(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (dtype == DType::Bool) return value != 0;
  return is_float(dtype) || std::abs(value) >= 0x1p63 ? Json(value) : Json(static_cast<Index>(value));
}

Json comparison_json(const Comparison& comparison) {
  Json entry;
  entry["name"] = comparison.result().name;
  entry["reference"] = comparison.reference().name();
  entry["passed"] = comparison.passed();
  if (!comparison.shapes_agree()) {
    entry["shape"] = comparison.result().shape;
    entry["expected_shape"] = comparison.reference().shape();
    return entry;
  }
  entry["mismatches"] = comparison.mismatches();
  entry["max_error"] = value_json(comparison.largest_error(), DType::Float64);
  if (const auto& worst = comparison.worst()) {
    entry["worst"]["index"] = worst->index;
    entry["worst"]["value"] = value_json(worst->got, comparison.result().dtype);
    entry["worst"]["expected"] = value_json(worst->expected, DType::Float64);
  }
  return entry;
}

void add_results(Json& document, const Job& job) {
  for (const Preview& preview : job.previews()) {
    const Result& result = preview.result();
    Json& output = document["outputs"][result.name];
    output["shape"] = result.shape;
    output["dtype"] = name_of(result.dtype);
    output["first"] = Json::array();
    output["last"] = Json::array();
    for (const double value : preview.first()) output["first"].push_back(value_json(value, result.dtype));
    for (const double value : preview.last()) output["last"].push_back(value_json(value, result.dtype));
  }
  for (const Comparison& comparison : job.comparisons()) document["comparisons"].push_back(comparison_json(comparison));
  if (!job.comparisons().empty()) {
    const Comparison* first = first_mismatch(job);
    document["first_mismatch"] = first != nullptr ? Json(first->result().name) : Json();
  }
  if (const auto& accuracy = job.accuracy()) {
    document["accuracy"] = accuracy->share();
    document["correct"] = accuracy->correct();
    document["labels"] = accuracy->total();
  }
}

/// Prints the command's own `text` or `document`, followed by the verdicts.
int conclude(const Job& job, std::string text, Json document, const Options& options, const Console& console) {
  const std::vector<Diagnostic> failures = failed_checks(job, options);
  if (options.format == Format::Json) {
    add_results(document, job);
    document["passed"] = failures.empty();
    document["diagnostics"] = diagnostics_json(failures);
    console.print(json_text(document));
  } else {
    text += verdicts_text(job);
    job.fills_standard_output() ? console.print_error(text) : console.print(text);
  }
  console.report(failures);
  return failures.empty() ? 0 : 1;
}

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
    std::vector<std::string> names;
    names.reserve(step.nodes.size());
    for (const int node : step.nodes) names.push_back(job.program().nodes[node]);
    const double share = total > 0 ? step.seconds / total : 0;
    const double rate = gigaflops(step.macs, job, step.seconds * 1e6);
    table.rows.push_back({std::to_string(list.size()), step.kind, nodes_text(names), duration_text(step.seconds * 1e6),
                          formatted("{:.1f}%", 100 * share), step.macs > 0 ? formatted("{:.1f}", rate) : "-"});
    Json& entry = list.emplace_back();
    entry["kind"] = step.kind;
    entry["nodes"] = names;
    entry["us"] = step.seconds * 1e6;
    entry["share"] = share;
    entry["gflops"] = rate;
  }
  text += "\n" + table.text();
}

}  // namespace

int report_run(const Job& job, const Options& options, const Console& console) {
  std::string text;
  for (int output = 0; output < std::ssize(job.previews()); ++output) {
    const auto holds_it = [&](const Destination& file) { return std::ranges::count(file.outputs, output) > 0; };
    if (std::ranges::any_of(job.model().destinations(), holds_it)) continue;
    const Result& result = job.previews()[output].result();
    text += formatted("{}: {} {}\n{}", result.name, to_string(result.shape), name_of(result.dtype),
                      job.previews()[output].text());
  }
  return conclude(job, text, {}, options, console);
}

int report_bench(const Job& job, const Timing& timing, const Options& options, const Console& console) {
  const double per_second = static_cast<double>(job.examples()) * 1e6 / timing.median_us;
  const double rate = gigaflops(static_cast<double>(total_costs(job.program()).macs), job, timing.median_us);
  std::string text = formatted("Batch {} on {} thread{}, {}: {} runs\n", job.examples(), job.threads(),
                               job.threads() == 1 ? "" : "s", timing.isa, timing.runs);
  text += formatted("Latency: median {}, min {}, p99 {}\n", duration_text(timing.median_us),
                    duration_text(timing.min_us), duration_text(timing.p99_us));
  text += formatted("Throughput: {} examples/s, {:.1f} GFLOP/s\n",
                    per_second < 100 ? formatted("{:.3g}", per_second) : with_commas(std::llround(per_second)), rate);
  Json document;
  document["median_us"] = timing.median_us;
  document["min_us"] = timing.min_us;
  document["p99_us"] = timing.p99_us;
  document["runs"] = timing.runs;
  document["threads"] = job.threads();
  document["isa"] = timing.isa;
  document["batch"] = job.examples();
  document["examples_per_second"] = per_second;
  document["gflops"] = rate;
  if (options.profile) add_profile(text, document, job, timing.steps);
  return conclude(job, text, std::move(document), options, console);
}

int report_files(std::span<const std::string> paths, const Program& program, const Options& options,
                 const Console& console) {
  if (options.format != Format::Json) return 0;
  Json document;
  document["files"] = std::vector(paths.begin(), paths.end());
  document["parameters"] = total_costs(program).parameters;
  document["diagnostics"] = Json::array();
  console.print(json_text(document));
  return 0;
}

}  // namespace netc
