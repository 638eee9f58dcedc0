#include "io/weights/pytorch_file.h"

#include <algorithm>

#include "io/weights/state_dict.h"

namespace netc {
namespace {

struct Storage {
  std::shared_ptr<ByteSource> source;
  Index start;
  Index size;
};
using Storages = std::unordered_map<std::string, Storage>;

std::vector<StoredTensor> list_state_dict(const Pickle& pickle, const Storages& storages,
                                          const std::shared_ptr<InputFile>& file) {
  std::vector<StoredTensor> tensors;
  for (const PickledTensor& found : find_state_dict(pickle, file->origin)) {
    StoredTensor& tensor = tensors.emplace_back(found.tensor);
    tensor.file = file;
    if (!tensor.foreign_dtype.empty()) continue;
    const auto entry = storages.find(found.storage);
    if (entry == storages.end() || entry->second.size < found.end) {
      file->origin.fail("the data of `{}` is missing or cut short", printable(tensor.key));
    }
    tensor.load = [found, storage = entry->second] {
      const Bytes data = storage.source->view(storage.start + found.begin, found.end - found.begin);
      return Tensor{found.tensor.dtype, found.tensor.shape, found.strides, data};
    };
  }
  return tensors;
}

std::string whole_text(ByteSource& member) {
  const Index size = member.size().value();
  return {reinterpret_cast<const char*>(member.view(0, size).get()), static_cast<size_t>(size)};
}

/// The pickles that an old file begins with. They refer to `bytes`.
struct LeadingPickles {
  std::string bytes;
  Pickle contents;
  Pickle storage_keys;
  size_t length = 0;

  explicit LeadingPickles(InputFile& file) {
    // Nothing states their length, and the storages behind them may be huge.
    const Index size = file.make_seekable();
    for (Index guess = Index{1} << 16;; guess *= 4) {
      bytes = file.text_at(0, std::min(guess, size));
      try {
        read(file.origin);
        return;
      } catch (const Failure&) {
        if (guess >= std::min(size, kLongest)) throw;
      }
    }
  }

 private:
  static constexpr Index kLongest = Index{1} << 30;

  void read(const Origin& origin) {
    length = 0;
    const auto next = [&] {
      Pickle pickle = read_pickle(std::string_view(bytes).substr(length), origin);
      length += pickle.length;
      return pickle;
    };
    // A magic number, a version and notes on the machine. The storages are little-endian whatever those say.
    for (int skipped = 0; skipped < 3; ++skipped) next();
    contents = next();
    storage_keys = next();
  }
};

}  // namespace

std::vector<StoredTensor> list_pytorch_zip(const std::shared_ptr<ZipReader>& archive, const std::string& folder) {
  const Origin& origin = archive->file()->origin;
  const std::string storage_folder = folder + "data/";
  Storages storages;
  std::string pickle;
  for (size_t index = 0; index < archive->members().size(); ++index) {
    const ZipReader::Member& member = archive->members()[index];
    const auto source = archive->open(index, member.name);
    if (member.name.starts_with(storage_folder)) {
      storages[member.name.substr(storage_folder.size())] = {source, 0, member.size};
    } else if (member.name == folder + "data.pkl") {
      pickle = whole_text(*source);
    } else if (member.name == folder + "byteorder" && whole_text(*source) == "big") {
      origin.fail("it was saved on a big-endian machine; load and save it again with PyTorch");
    }
  }
  return list_state_dict(read_pickle(pickle, origin), storages, archive->file());
}

std::vector<StoredTensor> list_pytorch_stream(const std::shared_ptr<InputFile>& file) {
  const LeadingPickles pickles(*file);
  const Pickle& keys = pickles.storage_keys;
  const auto dtypes = storage_dtypes(pickles.contents);
  auto position = static_cast<Index>(pickles.length);
  Storages storages;
  for (const int item : keys[keys.root].items) {
    const auto dtype = dtypes.find(keys[item].text);
    if (dtype == dtypes.end()) {
      file->origin.fail("it holds a storage of an unknown kind; load and save it again with PyTorch");
    }
    const auto count = static_cast<Index>(little_endian(file->text_at(position, sizeof(Index))));
    const Index start = position + Index{sizeof(Index)};
    const auto bytes = claimed_byte_size({count}, dtype->second);
    if (!bytes || *bytes > file->size().value() - start) file->origin.fail("the file is cut short");
    storages[std::string(dtype->first)] = {file, start, *bytes};
    position = start + *bytes;
  }
  return list_state_dict(pickles.contents, storages, file);
}

}  // namespace netc
