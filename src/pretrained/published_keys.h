#pragma once

// Fits a file with its maker's keys to the weights of a `pretrained` node.

#include "io/weights/weights_file.h"
#include "pretrained/families.h"

namespace netc::pretrained {

/// Gives the file's tensors the keys of the node's weights. Other heads' are dropped. One that is left over in a module
/// that the node has keeps its key, so that binding reports it.
WeightsFile with_node_keys(WeightsFile file, const Program& program, int node, const Family& family);

/// A head that the file lacks is an error once it is needed: now if the node computes with it, else only when exported.
/// `file` has the node's keys.
void account_for_heads(WeightsFile& file, const Program& program, int node, const Family& family);

}  // namespace netc::pretrained
