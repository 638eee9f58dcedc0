#include "cli/job/verdicts.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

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

}  // namespace

int conclude(const Job& job, std::string text, Json document, const Options& options, const Console& console) {
  const std::vector<Diagnostic> failures = failed_checks(job, options);
  if (options.format == Format::Json) {
    add_results(document, job);
    document["passed"] = failures.empty();
    document["diagnostics"] = diagnostics_json(failures);
    std::string object = json_text(document);
    if (job.top()) object.insert(object.rfind('}'), ",\"top\":" + job.top()->json());
    console.print(object);
  } else {
    text += verdicts_text(job);
    job.fills_standard_output() ? console.print_error(text) : console.print(text);
  }
  console.report(failures);
  return failures.empty() ? 0 : 1;
}

}  // namespace netc
