#include "io/weights/shard_index.h"

#include <filesystem>
#include <nlohmann/json.hpp>

namespace netc {

// A .safetensors may begin with "{" too, as the low byte of a length whose high bytes are zero.
bool is_shard_index(std::string_view head) {
  const size_t start = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return start != std::string_view::npos && head[start] == '{' && head.find('\0') == std::string_view::npos;
}

ShardIndex parse_shard_index(std::string_view json, const Origin& origin) {
  const auto index = nlohmann::json::parse(json, nullptr, false);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object()) {
    origin.fail("expected an index of shards: a JSON object with a `weight_map`");
  }
  ShardIndex shards;
  for (const auto& [key, value] : weight_map->get_ref<const nlohmann::json::object_t&>()) {
    if (!value.is_string()) origin.fail("`weight_map` gives no file name for `{}`", printable(key));
    const auto& name = value.get_ref<const std::string&>();
    const std::filesystem::path shard = std::filesystem::path(name).lexically_normal();
    if (shard.empty() || shard.is_absolute() || *shard.begin() == "..") {
      origin.fail("the shard `{}` is outside the index's folder", printable(name));
    }
    shards[shard].push_back(key);
  }
  return shards;
}

ShardIndex read_shard_index(InputFile& file) {
  constexpr Index kLongestIndex = 100'000'000;
  const Index size = file.make_seekable();
  if (size > kLongestIndex) file.origin.fail("it is too long for an index of shards");
  return parse_shard_index(file.text_at(0, size), file.origin);
}

}  // namespace netc
