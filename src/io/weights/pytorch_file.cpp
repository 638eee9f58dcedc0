#include "io/weights/pytorch_file.h"

#include "io/bytes.h"
#include "io/weights/state_dict.h"

namespace netc {
namespace {

struct Storage {
  Index size;
  std::function<Bytes(Index offset, Index count)> view;
};
using Storages = std::unordered_map<std::string, Storage>;

std::string_view as_text(const Bytes& bytes, Index size) {
  return {reinterpret_cast<const char*>(bytes.get()), static_cast<size_t>(size)};
}

std::vector<StoredTensor> list_state_dict(const Pickle& pickle, const Storages& storages,
                                          const std::shared_ptr<InputFile>& file) {
  std::vector<StoredTensor> tensors;
  for (const PickledTensor& found : find_state_dict(pickle, file->origin())) {
    StoredTensor& tensor = tensors.emplace_back(found.tensor);
    tensor.file = file;
    if (!tensor.foreign_dtype.empty()) continue;
    const auto storage = storages.find(found.storage);
    if (storage == storages.end() || storage->second.size < found.end) {
      file->origin().fail("the data of `{}` is missing or cut short", printable(tensor.key));
    }
    tensor.load = [found, view = storage->second.view] {
      const Bytes data = view(found.begin, found.end - found.begin);
      return Tensor{found.tensor.dtype, found.tensor.shape, found.strides, data};
    };
  }
  return tensors;
}

}  // namespace

std::vector<StoredTensor> list_pytorch_zip(const std::shared_ptr<ZipReader>& archive, const std::string& folder) {
  const Origin& origin = archive->file()->origin();
  const std::string storage_folder = folder + "data/";
  Storages storages;
  std::string pickle;
  for (size_t index = 0; index < archive->members().size(); ++index) {
    const ZipReader::Member& member = archive->members()[index];
    const auto view = [archive, index](Index offset, Index count) { return archive->view(index, offset, count); };
    if (member.name.starts_with(storage_folder)) {
      storages[member.name.substr(storage_folder.size())] = {member.size, view};
    } else if (member.name == folder + "data.pkl") {
      pickle = as_text(view(0, member.size), member.size);
    } else if (member.name == folder + "byteorder" && as_text(view(0, member.size), member.size) == "big") {
      origin.fail("it was saved on a big-endian machine; load and save it again with PyTorch");
    }
  }
  return list_state_dict(read_pickle(pickle, origin), storages, archive->file());
}

std::vector<StoredTensor> list_pytorch_stream(const std::shared_ptr<InputFile>& file) {
  const Origin& origin = file->origin();
  const Index size = file->make_seekable();
  const Bytes whole = file->view(0, size);  // Only the pages of the pickles are touched.
  Index position = 0;
  const auto next_pickle = [&] {
    Pickle pickle = read_pickle(as_text(whole, size).substr(position), origin);
    position += static_cast<Index>(pickle.length);
    return pickle;
  };
  // A magic number, a version and notes on the machine. The storages are little-endian whatever those say.
  for (int skipped = 0; skipped < 3; ++skipped) next_pickle();
  const Pickle contents = next_pickle();
  const Pickle keys = next_pickle();

  const auto dtypes = storage_dtypes(contents);
  Storages storages;
  for (const int item : keys[keys.root].items) {
    const auto dtype = dtypes.find(keys[item].text);
    if (dtype == dtypes.end()) {
      origin.fail("it holds a storage of an unknown kind; load and save it again with PyTorch");
    }
    const auto count = static_cast<Index>(little_endian(file->text_at(position, sizeof(Index))));
    const Index start = position + Index{sizeof(Index)};
    const auto bytes = dense_bytes({count}, size_of(dtype->second));
    if (!bytes || *bytes > size - start) origin.fail("the file is cut short");
    storages[std::string(dtype->first)] = {
        *bytes, [file, start](Index offset, Index length) { return file->view(start + offset, length); }};
    position = start + *bytes;
  }
  return list_state_dict(contents, storages, file);
}

}  // namespace netc
