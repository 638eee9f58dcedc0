#include "fuzz.h"
#include "io/weights/state_dict.h"

void netc::fuzz(std::string_view input) {
  const Pickle pickle = read_pickle(input, {});
  require(storage_dtypes(pickle).size() < pickle.values.size());
  for (const PickledTensor& found : find_state_dict(pickle, {})) {
    const StoredTensor& tensor = found.tensor;
    if (!tensor.foreign_dtype.empty() || element_count(tensor.shape) == 0) continue;
    Index last = 0;
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) last += (tensor.shape[axis] - 1) * found.strides.at(axis);
    require(found.begin >= 0 && last >= 0 && found.begin + (last + 1) * size_of(tensor.dtype) == found.end);
  }
}
