#include "io/weights/safetensors.h"

#include "fuzz.h"
#include "io/weights/shard_index.h"

void netc::fuzz(std::string_view input) {
  if (input.find("weight_map") != std::string_view::npos) parse_shard_index(input, {});
  constexpr Index kDataSize = 32;
  for (const auto& [tensor, begin, end] : parse_safetensors_header(input, kDataSize, {})) {
    require(0 <= begin && begin <= end && end <= kDataSize);
    require(!tensor.foreign_dtype.empty() || element_count(tensor.shape) * size_of(tensor.dtype) == end - begin);
  }
}
