#include "pretrained/checkpoint.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/diagnostic.h"
#include "pretrained/sha256.h"

namespace netc::pretrained {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHubScheme = "hf://";
constexpr const char* kShardIndex = "model.safetensors.index.json";

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): netc never sets one.
  return value == nullptr ? "" : value;
}

fs::path expand_home(const std::string& path) {
  return path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// In huggingface_hub's order.
fs::path cache_root() {
  for (const auto& [variable, below] : {std::pair{"HF_HUB_CACHE", ""},
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HOME", "hub"},
                                        {"XDG_CACHE_HOME", "huggingface/hub"}}) {
    if (const std::string root = environment(variable); !root.empty()) return expand_home(root) / below;
  }
  return expand_home("~/.cache/huggingface/hub");
}

[[noreturn]] void fail_as_absent(std::string message, const std::string& download) {
  Diagnostic diagnostic{Code::Pretrained, std::move(message)};
  if (!download.empty()) diagnostic.help("netc never uses the network; fetch it with: " + download);
  throw Failure(std::move(diagnostic));
}

std::string file_digest(const fs::path& path) {
  Sha256 hash;
  hash.add_file(path);
  return hash.finish();
}

void add_directory(Sha256& hash, const fs::path& directory) {
  if (is_file(directory / kShardIndex)) {
    hash.add(kShardIndex);
    hash.add_file(directory / kShardIndex);
  }
  std::error_code error;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(directory, error), {})) {
    if (path.extension() == ".safetensors" && is_file(path)) hash.add(path.filename().string() + file_digest(path));
  }
}

}  // namespace

Checkpoint::Checkpoint(const Args& args)
    : place_(locate(args.text("source"), args.text("config"))), config_(place_.config) {}

Checkpoint::Place Checkpoint::locate_in_cache(const std::string& source) {
  const std::size_t at = source.find('@');
  const std::string repository = source.substr(0, at).substr(kHubScheme.size());
  const std::string revision = at == std::string::npos ? "main" : source.substr(at + 1);
  const std::size_t slash = repository.find('/');
  if (slash == std::string::npos || slash != repository.rfind('/') || revision.empty()) {
    fail(Code::Pretrained, "`{}` is not of the form hf://OWNER/REPO or hf://OWNER/REPO@REVISION", source);
  }
  const fs::path folder =
      cache_root() / formatted("models--{}--{}", repository.substr(0, slash), repository.substr(slash + 1));
  Place place{.commit = revision, .download = formatted("hf download {} config.json model.safetensors", repository)};
  if (at != std::string::npos) place.download += " --revision " + revision;
  if (is_file(folder / "refs" / revision)) std::ifstream(folder / "refs" / revision) >> place.commit;
  place.directory = folder / "snapshots" / place.commit;
  place.config = fs::path(place.directory) / "config.json";
  if (!is_file(place.config)) {
    fail_as_absent(formatted("{} is not in the Hugging Face cache at {}", source, cache_root().string()),
                   place.download);
  }
  return place;
}

Checkpoint::Place Checkpoint::locate(const std::string& source, const std::string& config) {
  const fs::path path = expand_home(source);
  if (is_file(path)) {
    if (config.empty()) {
      fail(Code::Pretrained, R"({} holds only tensors: describe them with config="config.json")", source);
    }
    return {.config = expand_home(config), .file = path};
  }
  std::error_code error;
  const bool in_hub = source.starts_with(kHubScheme);
  if (!in_hub && !fs::is_directory(path, error)) {
    fail(Code::Pretrained, "there is no file or directory `{}`; a model in the Hugging Face cache is hf://OWNER/REPO",
         source);
  }
  if (!config.empty()) {
    fail(Code::Pretrained, "`config` is for a lone weights file, but {} has its own config.json", source);
  }
  return in_hub ? locate_in_cache(source) : Place{.config = path / "config.json", .directory = path};
}

std::string Checkpoint::weights_path() const {
  if (!place_.file.empty()) return place_.file;
  for (const char* name : {"model.safetensors", kShardIndex, "pytorch_model.bin"}) {
    if (const fs::path path = fs::path(place_.directory) / name; is_file(path)) return path;
  }
  fail_as_absent(formatted("{} has a config.json, but no model.safetensors", place_.directory), place_.download);
}

std::string Checkpoint::revision() const {
  if (!commit().empty()) return commit();
  Sha256 hash;
  hash.add_file(place_.config);
  if (place_.directory.empty()) {
    hash.add(file_digest(place_.file));
  } else {
    add_directory(hash, place_.directory);
  }
  return hash.finish().substr(0, 16);
}

}  // namespace netc::pretrained
