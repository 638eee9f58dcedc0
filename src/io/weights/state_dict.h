#pragma once

// What torch.save pickles, as torch/serialization.py and torch/_utils.py have it.

#include <string>
#include <unordered_map>
#include <vector>

#include "io/weights/pickle.h"
#include "io/weights/weights_file.h"

namespace netc {

/// A tensor as a window on a storage, whose bytes lie outside the pickle.
struct PickledTensor {
  StoredTensor tensor;  ///< Without `load` or `file`.
  std::string storage;
  Strides strides;
  Index begin = 0;  ///< The bytes of the storage that it spans.
  Index end = 0;
};

/// The tensors of the state dict, which may be nested in a checkpoint. If there are several, such as a model and its
/// moving average, all are given, and each key begins with the path to its dictionary. So it does if a
/// whole module stands beside the state dict.
std::vector<PickledTensor> find_state_dict(const Pickle& pickle, const Origin& origin);

/// The type of each storage that the pickle refers to, by its key. One that netc cannot read is left out.
std::unordered_map<std::string_view, DType> storage_dtypes(const Pickle& pickle);

}  // namespace netc
