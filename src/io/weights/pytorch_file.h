#pragma once

// The two containers of torch.save, each a pickle and the storages that it refers to.

#include "io/weights/weights_file.h"
#include "io/zip/zip_reader.h"

namespace netc {

/// `folder` holds data.pkl, and each storage under data/.
std::vector<StoredTensor> list_pytorch_zip(const std::shared_ptr<ZipReader>& archive, const std::string& folder);

/// As PyTorch wrote before 1.6: five pickles, then each storage after its number of elements.
std::vector<StoredTensor> list_pytorch_stream(const std::shared_ptr<InputFile>& file);

}  // namespace netc
