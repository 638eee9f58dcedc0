#pragma once

// Reads the answers that tools/oracles recorded, and compares results with them.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "program/array.h"

namespace netc {

using Json = nlohmann::ordered_json;

/// Those of a folder of tests.
inline std::vector<Json> read_records(const std::string& folder) {
  std::ifstream file(NETC_SOURCE_DIR "/tests/" + folder + "/recorded.jsonl");
  std::vector<Json> records;
  for (std::string line; std::getline(file, line);) records.push_back(Json::parse(line));
  return records;
}

/// The largest difference, or NaN. A digest holds evenly spaced elements, then the root mean square of all.
inline double distance_from_digest(const Array& result, const std::vector<double>& digest) {
  const std::vector<double>& values = result.values;
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  double distance = std::abs(std::sqrt(squares / static_cast<double>(values.size())) - digest.back());
  const std::size_t samples = digest.size() - 1;
  for (std::size_t i = 0; i < samples; ++i) {
    distance = std::max(distance, std::abs(values[(2 * i + 1) * values.size() / (2 * samples)] - digest[i]));
  }
  return distance;
}

}  // namespace netc
