#include "pretrained/checkpoint.h"

#include <set>
#include <utility>

#include "base/diagnostic.h"
#include "io/origin.h"
#include "pretrained/families.h"
#include "pretrained/sha256.h"

namespace netc::pretrained {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShardIndex = "model.safetensors.index.json";
constexpr std::string_view kUsualWeights = "model*.safetensors*";  // One file, or shards and their index.
constexpr std::string_view kHowToFetch = "netc never uses the network; fetch it with: ";

thread_local CheckpointCache* current_cache = nullptr;

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// transformers applies an adapter that it finds beside a model, or loads the base model that a lone one names.
void refuse_adapter(const fs::path& directory) {
  const fs::path settings = directory / "adapter_config.json";
  if (!is_file(settings)) return;
  Diagnostic diagnostic{Code::Pretrained,
                        formatted("{} describes a PEFT adapter, which netc does not apply", settings.string())};
  throw Failure(diagnostic.help("merge it into its base model, in a new folder: docs/checkpoints.md shows how"));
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

Checkpoint::Checkpoint(const Args& args) : Checkpoint(cached_or_new(args.text("source"), args.text("config"))) {}

Checkpoint::Checkpoint(const std::string& source, const std::string& config)
    : place_(locate(source, config)), config_(place_.config) {}

Checkpoint Checkpoint::cached_or_new(const std::string& source, const std::string& config) {
  if (current_cache == nullptr) return {source, config};
  auto& cached = current_cache->by_arguments_;
  if (const auto found = cached.find({source, config}); found != cached.end()) return found->second;
  Checkpoint checkpoint(source, config);
  checkpoint.kept_ = std::make_shared<Kept>();
  return cached.emplace(std::pair(source, config), std::move(checkpoint)).first->second;
}

Checkpoint::Place Checkpoint::locate(const std::string& source, const std::string& config) {
  Place place{.directory = expand_home(source)};
  if (is_file(place.directory)) {
    if (config.empty()) {
      fail(Code::Pretrained, "{} is a file: name its folder, or pass `config`, the config.json that was saved with it",
           source);
    }
    return {.config = expand_home(config), .file = place.directory};
  }
  std::error_code error;
  if (source.starts_with(kHubScheme)) {
    place.directory = place.snapshot.emplace(source).directory();
  } else if (!fs::is_directory(place.directory, error)) {
    fail(Code::Pretrained, "there is no file or directory `{}`; a model in the Hugging Face cache is hf://OWNER/REPO",
         source);
  }
  if (!config.empty()) fail(Code::Pretrained, "`config` is for a lone weights file, which {} is not", source);
  refuse_adapter(place.directory);
  place.config = place.directory / "config.json";
  if (place.snapshot && !is_file(place.config)) {
    Diagnostic absent{Code::Pretrained,
                      formatted("{} is not in the Hugging Face cache at {}", source, cache_root().string())};
    throw Failure(absent.help(formatted("{}{}", kHowToFetch, place.snapshot->download_command(kUsualWeights))));
  }
  return place;
}

std::vector<std::string> Checkpoint::weights_names() const {
  if (is_timm(config_)) {
    // Only a repository's weights can have another name.
    const std::string field = config_.first_of({"pretrained_cfg/hf_hub_filename", "hf_hub_filename"});
    if (place_.snapshot &&
        !is_one_of(config_.text(field, "pytorch_model.bin"), "pytorch_model.bin model.safetensors")) {
      config_.refuse(field);
    }
    return {"model.safetensors", kShardIndex, "pytorch_model.bin", "pytorch_model.pth", "model.pth"};
  }
  if (!config_.has("transformers_weights")) {
    return {"model.safetensors", kShardIndex, "pytorch_model.bin", "pytorch_model.bin.index.json"};
  }
  const fs::path name = fs::path(config_.text("transformers_weights")).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == "..") {
    config_.refuse("transformers_weights", "is not a file in the checkpoint's folder");
  }
  return {name};
}

std::string Checkpoint::weights_path() const {
  if (!place_.file.empty()) return place_.file;
  const std::vector<std::string> names = weights_names();
  for (const std::string& name : names) {
    if (is_file(place_.directory / name)) return place_.directory / name;
  }
  const bool is_named = names.size() == 1;
  Diagnostic absent{Code::Pretrained,
                    formatted("{} has a config.json, but no {}{}", place_.directory.string(), printable(names[0]),
                              is_named ? ", which its `transformers_weights` names" : " or pytorch_model.bin")};
  if (place_.snapshot) {
    const std::string command = place_.snapshot->download_command(is_named ? "*.safetensors*" : kUsualWeights);
    absent.help(formatted("{}{}", kHowToFetch, command));
    const std::string older = place_.snapshot->download_command("pytorch_model*.bin*");
    if (!is_named) absent.help("if the repository has no .safetensors: " + older);
  }
  throw Failure(std::move(absent));
}

WeightsFile Checkpoint::open_weights() const {
  if (!kept_) return netc::open_weights(weights_path());
  std::optional<KeptWeights>& weights = kept_->weights;
  return (weights ? *weights : weights.emplace(netc::open_weights(weights_path()))).file();
}

std::string Checkpoint::revision() const {
  if (!commit().empty()) return commit();
  if (!kept_) return digest();
  std::optional<std::string>& revision = kept_->revision;
  return revision ? *revision : revision.emplace(digest());
}

std::string Checkpoint::digest() const {
  Sha256 hash;
  hash.add_file(place_.config);
  if (place_.directory.empty()) {
    hash.add(file_digest(place_.file));
  } else {
    add_directory(hash, place_.directory);
  }
  return hash.finish().substr(0, 16);
}

CheckpointCache::Scope::Scope(CheckpointCache& cache) : outer_(std::exchange(current_cache, &cache)) {}
CheckpointCache::Scope::~Scope() { current_cache = outer_; }

void CheckpointCache::read_weights(bool unopened_too) const {
  for (const auto& [arguments, checkpoint] : by_arguments_) {
    std::optional<KeptWeights>& weights = checkpoint.kept_->weights;
    if (!weights && unopened_too) weights.emplace(open_weights(checkpoint.weights_path()));
    if (weights) weights->read();
  }
}

}  // namespace netc::pretrained
