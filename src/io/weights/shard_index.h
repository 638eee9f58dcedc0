#pragma once

// The JSON beside a checkpoint that Hugging Face has saved in several files.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/input_file.h"

namespace netc {

/// The keys that each shard should hold, by its path, which lies in or below the index's folder.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

/// By a file's first bytes.
bool is_shard_index(std::string_view head);

ShardIndex parse_shard_index(std::string_view json, const Origin& origin);
ShardIndex read_shard_index(InputFile& file);

}  // namespace netc
