#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/onnx/graph.h"

namespace netc::onnx {

/// A protocol buffer cannot be larger.
constexpr Index kLargestModel = (Index{1} << 31) - 1;

/// If the model would pass `inline_limit` bytes, its tensors go to `path`.data. Returns the files written.
std::vector<std::string> write_model(const Graph& graph, const std::string& path,
                                     const std::function<void()>& before_commit, Index inline_limit = kLargestModel);

}  // namespace netc::onnx
