#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/argument.h"
#include "io/weights/kept_weights.h"
#include "pretrained/config.h"
#include "pretrained/hub_cache.h"

namespace netc::pretrained {

/// The files that a call of `pretrained` names. Failures are E_PRETRAINED. Nothing is ever downloaded.
class Checkpoint {
 public:
  explicit Checkpoint(const Args& args);

  [[nodiscard]] const Config& config() const { return config_; }
  /// Fails if there are none.
  [[nodiscard]] WeightsFile open_weights() const;
  /// Of one in the Hugging Face cache. Otherwise empty.
  [[nodiscard]] std::string commit() const { return place_.snapshot ? place_.snapshot->commit() : ""; }
  /// The commit, or else HNDL's digest of the files, for which it reads them whole.
  [[nodiscard]] std::string revision() const;

 private:
  friend class CheckpointCache;
  /// What the copies of a cached checkpoint have read.
  struct Kept {
    std::optional<std::string> revision;
    std::optional<KeptWeights> weights;
  };
  struct Place {
    std::filesystem::path config;
    std::filesystem::path directory;  ///< Or else `file`.
    std::filesystem::path file;
    std::optional<Snapshot> snapshot;
  };
  Checkpoint(const std::string& source, const std::string& config);
  static Checkpoint cached_or_new(const std::string& source, const std::string& config);
  static Place locate(const std::string& source, const std::string& config);
  /// The files in the directory that the maker would load, in its order of preference.
  [[nodiscard]] std::vector<std::string> weights_names() const;
  [[nodiscard]] std::string weights_path() const;
  [[nodiscard]] std::string digest() const;

  Place place_;
  Config config_;
  std::shared_ptr<Kept> kept_;  ///< Null outside a cache.
};

/// A script is resolved again for each new size of its inputs, and must find its checkpoints as they first were,
/// whatever has become of their files.
class CheckpointCache {
 public:
  /// While it lives, each Checkpoint that its thread makes comes from the cache. An operator's rule gets only its
  /// arguments, so there is no other way to hand it one.
  class Scope {
   public:
    explicit Scope(CheckpointCache& cache);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    CheckpointCache* outer_;
  };

  /// Reads the weights that have been opened, or all.
  void read_weights(bool unopened_too) const;

 private:
  friend class Checkpoint;

  std::map<std::pair<std::string, std::string>, Checkpoint> by_arguments_;
};

}  // namespace netc::pretrained
