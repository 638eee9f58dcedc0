#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/onnx/graph.h"

namespace netc::onnx {

/// A protocol buffer cannot be larger.
constexpr Index kLargestModel = (Index{1} << 31) - 1;

inline std::string data_path(const std::string& model_path) { return model_path + ".data"; }

/// If the model would pass `inline_limit` bytes, its tensors go to its `data_path`. Returns the files written.
std::vector<std::string> write_model(const Graph& graph, const std::string& path,
                                     const std::function<void()>& before_commit, Index inline_limit = kLargestModel);

}  // namespace netc::onnx
