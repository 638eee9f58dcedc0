#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graph/argument.h"
#include "pretrained/config.h"
#include "pretrained/hub_cache.h"

namespace netc::pretrained {

/// The files that a call of `pretrained` names. Failures are E_PRETRAINED. Nothing is ever downloaded.
class Checkpoint {
 public:
  explicit Checkpoint(const Args& args);

  [[nodiscard]] const Config& config() const { return config_; }
  /// Fails if there are none.
  [[nodiscard]] std::string weights_path() const;
  /// Of one in the Hugging Face cache. Otherwise empty.
  [[nodiscard]] std::string commit() const { return place_.snapshot ? place_.snapshot->commit() : ""; }
  /// The commit, or else HNDL's digest of the files, for which it reads them whole.
  [[nodiscard]] std::string revision() const;

 private:
  struct Place {
    std::filesystem::path config;
    std::filesystem::path directory;  ///< Or else `file`.
    std::filesystem::path file;
    std::optional<Snapshot> snapshot;
  };
  static Place locate(const std::string& source, const std::string& config);
  /// The files in the directory that the maker would load, in its order of preference.
  [[nodiscard]] std::vector<std::string> weights_names() const;

  Place place_;
  Config config_;
};

}  // namespace netc::pretrained
