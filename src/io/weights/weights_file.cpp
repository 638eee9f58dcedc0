#include "io/weights/weights_file.h"

#include <filesystem>
#include <unordered_set>

#include "io/arrays/array_file.h"
#include "io/weights/companions.h"
#include "io/weights/pytorch_file.h"
#include "io/weights/safetensors.h"
#include "io/weights/shard_index.h"

namespace netc {
namespace {

constexpr std::string_view kPytorchMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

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

std::vector<StoredTensor> list_tensors(const std::shared_ptr<InputFile>& file) {
  const std::string& head = file->head();
  if (file->is_zip()) {
    const auto archive = std::make_shared<ZipReader>(file);
    for (const ZipReader::Member& member : archive->members()) {
      const std::string folder = member.name.substr(0, member.name.find('/') + 1);
      if (member.name == folder + "data.pkl") return list_pytorch_zip(archive, folder);
    }
    return list_npz(archive);
  }
  if (head.size() > 8 && head[8] == '{') return list_safetensors(file);
  if (head.find(kPytorchMagic) != std::string::npos) return list_pytorch_stream(file);
  if (head.starts_with('\x80')) file->origin.fail("this is a bare pickle; write the weights with `torch.save`");
  file->fail_as_not("a .safetensors, .npz or PyTorch file");
}

/// A process may have only so many files open. Shards past that are closed once they are listed, and take turns here.
class ShardSlot {
 public:
  /// The tensor at `position` in the list of a closed `shard`, which lies at `path`.
  Tensor load(InputFile& shard, const std::string& path, size_t position) {
    if (&shard != shard_) {
      tensors_ = list_tensors(std::make_shared<InputFile>(path, Code::Weights));
      shard_ = &shard;
    }
    shard.verify();
    return tensors_.at(position).load();
  }

 private:
  const InputFile* shard_ = nullptr;
  std::vector<StoredTensor> tensors_;
};

void close_until_needed(const std::shared_ptr<InputFile>& shard, std::vector<StoredTensor>& tensors,
                        const std::shared_ptr<ShardSlot>& slot) {
  const std::string path = shard->close();
  for (size_t position = 0; position < tensors.size(); ++position) {
    tensors[position].load = [=] { return slot->load(*shard, path, position); };
  }
}

std::vector<StoredTensor> list_shards(InputFile& index, const std::filesystem::path& folder) {
  constexpr int kMostOpenShards = 32;
  const auto slot = std::make_shared<ShardSlot>();
  std::vector<StoredTensor> tensors;
  int count = 0;
  for (const auto& [name, keys] : read_shard_index(index)) {
    const auto shard = std::make_shared<InputFile>(folder / name, Code::Weights);
    std::vector<StoredTensor> listed = list_tensors(shard);
    ++count;
    if (count > kMostOpenShards) close_until_needed(shard, listed, slot);
    std::unordered_set<std::string> held;
    for (StoredTensor& tensor : listed) {
      held.insert(tensor.key);
      tensors.push_back(std::move(tensor));
    }
    for (const std::string& key : keys) {
      if (held.contains(key)) continue;
      index.origin.fail("it puts `{}` in {}, which lacks it", printable(key), printable(name));
    }
  }
  return tensors;
}

}  // namespace

WeightsFile open_weights(const std::string& path) {
  const auto file = std::make_shared<InputFile>(path, Code::Weights);
  // The path's own folder, not its target's: in a download cache each name is a link to a blob.
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  WeightsFile weights{
      path, is_shard_index(file->head()) ? list_shards(*file, folder.empty() ? "." : folder) : list_tensors(file)};
  for (const StoredTensor& tensor : weights.tensors) {
    if (tensor.key.size() > kMaxKeyLength) {
      file->origin.fail("the key `{}` is longer than {} bytes", printable(tensor.key), kMaxKeyLength);
    }
  }
  join_companions(weights);
  return weights;
}

void check_unchanged(const WeightsFile& weights) {
  const InputFile* checked = nullptr;
  for (const StoredTensor& tensor : weights.tensors) {
    if (tensor.file && tensor.file.get() != checked) tensor.file->verify();
    checked = tensor.file.get();
  }
}

}  // namespace netc
