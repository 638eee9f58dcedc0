#pragma once

// Failures are E_IO for a file that cannot be opened or read, and E_WEIGHTS for one that is damaged.

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace netc {

class InputFile;

// What a file may declare.
constexpr size_t kMaxKeyLength = 1024;
constexpr size_t kMaxStoredTensors = size_t{1} << 20;

struct StoredTensor {
  std::string key;
  Shape shape;
  DType dtype = DType::Float32;
  std::string foreign_dtype;  ///< What it is, if netc cannot compute with it. Such a tensor can only be ignored.
  /// Reads or maps the data, which leaves memory when the last copy of the Tensor goes.
  std::function<Tensor()> load;
  std::shared_ptr<InputFile> file;
};

/// Plain data, which a caller may filter, rename or merge with another file's.
struct WeightsFile {
  std::string path;
  std::vector<StoredTensor> tensors;
};

/// What may follow a script's stem in the name of its weights.
inline constexpr auto kWeightsExtensions = std::to_array<std::string_view>(
    {".safetensors", ".safetensors.index.json", ".npz", ".pt", ".pth", ".ckpt", ".bin", ".bin.index.json"});

/// Lists the tensors of a .safetensors, an index of shards, an .npz or a PyTorch file, told apart by content.
/// It reads no tensor data. Those that stand for one weight together are joined: see companions.h.
WeightsFile open_weights(const std::string& path);

/// Call it once the loaded tensors have been used: it fails if their file was cut or rewritten meanwhile.
void check_unchanged(const WeightsFile& weights);

}  // namespace netc
