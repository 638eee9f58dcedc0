#include "io/weights/kept_weights.h"

#include <optional>

#include "io/bytes.h"
#include "io/origin.h"

namespace netc {

struct KeptWeights::Tensors {
  void read() {
    if (!unread) return;
    Index bytes = 0;
    for (const StoredTensor& tensor : unread->tensors) {
      if (tensor.foreign_dtype.empty()) bytes = checked_add(bytes, byte_size(tensor.shape, tensor.dtype));
    }
    if (const Index most = usable_memory(); bytes > most) {
      Origin{unread->path, Code::Resource}.fail(
          "the weights cannot fit in memory: they need {} MiB, and there are {} MiB", ceil_div(bytes, 1 << 20),
          most >> 20);
    }
    std::vector<Tensor> loaded;
    loaded.reserve(unread->tensors.size());
    for (const StoredTensor& tensor : unread->tensors) {
      loaded.push_back(tensor.foreign_dtype.empty() ? tensor.load() : Tensor{});
    }
    check_unchanged(*unread);
    values = std::move(loaded);
    unread.reset();
  }

  std::optional<WeightsFile> unread;
  std::vector<Tensor> values;
};

KeptWeights::KeptWeights(WeightsFile file) : tensors_(std::make_shared<Tensors>()), listed_(file) {
  tensors_->unread = std::move(file);
  for (size_t index = 0; index < listed_.tensors.size(); ++index) {
    listed_.tensors[index].file = nullptr;
    listed_.tensors[index].load = [tensors = tensors_, index] {
      tensors->read();
      return tensors->values[index];
    };
  }
}

void KeptWeights::read() const { tensors_->read(); }

}  // namespace netc
