#pragma once

// Which stored tensor is which of a network's weights. Node `fc` at index 2 owns the keys nodes.n_fc.*, fc.* and 2.*,
// behind any module. or _orig_mod. prefix.

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "io/weights/mismatch.h"
#include "program/program.h"

namespace netc {

/// Looks tensors up by node, in constant time. `weights` must outlive it.
class KeyIndex {
 public:
  explicit KeyIndex(const WeightsFile& weights);

  /// Every tensor stored for `path` ("weight", "attn.q_proj.bias") of that node. More than one is a mistake.
  [[nodiscard]] std::vector<const StoredTensor*> find(std::string_view node, int index, std::string_view path) const;

 private:
  std::unordered_multimap<std::string_view, const StoredTensor*> by_key_;
};

/// The key that HNDL gives a weight: "nodes.n_fc.weight".
std::string canonical_key(const Program& program, const WeightDecl& weight);

/// Nothing reads a batch norm's counter, and files from before PyTorch had one load there too.
bool is_optional(const WeightDecl& weight);

/// It points into `weights`.
Mismatch mismatch_of(const WeightsFile& weights, const Program& program);

/// Reads no data. It throws one Failure, with E_WEIGHTS, for all that is missing, unused, duplicate or misshapen.
/// A node that is marked in `elsewhere` gets its weights from another source, and the loader must not be asked for
/// them. The loader does not need its arguments to stay alive.
WeightLoader bind_weights(const WeightsFile& weights, const Program& program, const std::vector<bool>& elsewhere = {});

}  // namespace netc
