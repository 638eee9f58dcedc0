#include "io/weights_file.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "io/array_file.h"
#include "io/bytes.h"
#include "io/safetensors.h"
#include "io/state_dict.h"
#include "io/zip_reader.h"

namespace netc {
namespace {

constexpr Index kLongestIndex = 100'000'000;

std::vector<StoredTensor> list_npz(const std::shared_ptr<ZipReader>& archive) {
  const auto arrays = std::make_shared<ArrayFile>(archive);
  std::vector<StoredTensor> tensors;
  for (const std::string& key : arrays->members()) {
    StoredTensor tensor{.key = key, .file = archive->file()};
    try {
      const auto reader = arrays->open(key);
      tensor.shape = reader->shape();
      tensor.dtype = reader->dtype();
      tensor.load = [arrays, key] { return arrays->open(key)->read_all(); };
    } catch (const Failure& failure) {  // A note saved beside the weights must not hide them.
      tensor.foreign_dtype = formatted("something unreadable ({})", failure.what());
    }
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

/// `folder` holds data.pkl, and each storage under data/.
std::vector<StoredTensor> list_pytorch(const std::shared_ptr<ZipReader>& archive, const std::string& folder) {
  const Origin& origin = archive->file()->origin();
  std::unordered_map<std::string_view, size_t> indices;
  for (size_t index = 0; index < archive->members().size(); ++index) indices[archive->members()[index].name] = index;
  Bytes held;
  const auto contents = [&](size_t index) {
    const Index size = archive->members()[index].size;
    held = archive->view(index, 0, size);
    return std::string_view(reinterpret_cast<const char*>(held.get()), size);
  };
  if (const auto order = indices.find(folder + "byteorder");
      order != indices.end() && contents(order->second) == "big") {
    origin.fail("it was saved on a big-endian machine; load and save it again with PyTorch");
  }

  std::vector<StoredTensor> tensors;
  for (PickledTensor& found : find_state_dict(read_pickle(contents(indices[folder + "data.pkl"]), origin), origin)) {
    StoredTensor& tensor = found.tensor;
    tensor.file = archive->file();
    if (tensor.foreign_dtype.empty()) {
      const auto storage = indices.find(formatted("{}data/{}", folder, found.storage));
      if (storage == indices.end() || archive->members()[storage->second].size < found.end) {
        origin.fail("the archive is damaged: the data of `{}` is missing or cut short", printable(tensor.key));
      }
      tensor.load = [archive, index = storage->second, view = Tensor{tensor.dtype, tensor.shape, found.strides},
                     begin = found.begin, end = found.end] {
        return Tensor{view.dtype, view.shape, view.strides, archive->view(index, begin, end - begin)};
      };
    }
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

std::vector<StoredTensor> list_tensors(const std::shared_ptr<InputFile>& file) {
  const std::string& head = file->head();
  if (file->is_zip()) {
    const auto archive = std::make_shared<ZipReader>(file);
    for (const ZipReader::Member& member : archive->members()) {
      const std::string folder = member.name.substr(0, member.name.find('/') + 1);
      if (member.name == folder + "data.pkl") return list_pytorch(archive, folder);
    }
    return list_npz(archive);
  }
  if (head.size() > 8 && head[8] == '{') return list_safetensors(file);
  if (head.starts_with('\x80')) {
    file->origin().fail(
        "this is a bare pickle, as PyTorch wrote before 1.6; convert it with `torch.save(torch.load(path), new_path)`");
  }
  file->fail_as_not("a .safetensors, .npz or PyTorch file");
}

/// A .safetensors may begin with "{" too, as the low byte of a length whose high bytes are zero.
bool is_index(const std::string& head) {
  const size_t start = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return start != std::string::npos && head[start] == '{' && head.find('\0') == std::string::npos;
}

std::vector<StoredTensor> list_shards(InputFile& index, const std::filesystem::path& folder) {
  const Origin& origin = index.origin();
  const Index size = index.make_seekable();
  if (size > kLongestIndex) origin.fail("it is too long for an index of shards");
  std::vector<StoredTensor> tensors;
  for (const auto& [name, keys] : parse_shard_index(index.text_at(0, size), origin)) {
    const std::filesystem::path shard = std::filesystem::path(name).lexically_normal();
    if (shard.empty() || shard.is_absolute() || *shard.begin() == "..") {
      origin.fail("the shard `{}` is outside the index's folder", printable(name));
    }
    std::unordered_set<std::string> held;
    for (StoredTensor& tensor : list_tensors(std::make_shared<InputFile>(folder / shard, Code::Weights))) {
      held.insert(tensor.key);
      tensors.push_back(std::move(tensor));
    }
    for (const std::string& key : keys) {
      if (!held.contains(key)) origin.fail("it puts `{}` in {}, which lacks it", printable(key), printable(name));
    }
  }
  return tensors;
}

}  // namespace

WeightsFile open_weights(const std::string& path) {
  const auto file = std::make_shared<InputFile>(path, Code::Weights);
  // The path's own folder, not its target's: in a download cache each name is a link to a blob.
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  WeightsFile weights{path,
                      is_index(file->head()) ? list_shards(*file, folder.empty() ? "." : folder) : list_tensors(file)};
  for (const StoredTensor& tensor : weights.tensors) {
    if (tensor.key.size() > kMaxKeyLength) {
      file->origin().fail("the key `{}` is longer than {} bytes", printable(tensor.key), kMaxKeyLength);
    }
  }
  return weights;
}

void check_unchanged(const WeightsFile& weights) {
  const InputFile* checked = nullptr;
  for (const StoredTensor& tensor : weights.tensors) {
    if (tensor.file && tensor.file.get() != checked) tensor.file->check_unchanged();
    checked = tensor.file.get();
  }
}

}  // namespace netc
