#pragma once

// The format is that of github.com/huggingface/safetensors: a header's length, the header in JSON, then the data.

#include <memory>
#include <string_view>
#include <vector>

#include "io/input_file.h"
#include "io/output_file.h"
#include "io/weights/weights_file.h"

namespace netc {

struct SafetensorsEntry {
  StoredTensor tensor;  ///< Without `load` or `file`.
  Index begin = 0;      ///< Within the data.
  Index end = 0;
};

/// The entries tile the `data_size` bytes exactly, and come in that order.
std::vector<SafetensorsEntry> parse_safetensors_header(std::string_view json, Index data_size, const Origin& origin);

std::vector<StoredTensor> list_safetensors(const std::shared_ptr<InputFile>& file);

/// Loads one tensor at a time, and converts it to the dtype that its description has.
void write_safetensors(OutputFile& file, std::vector<StoredTensor> tensors);

}  // namespace netc
