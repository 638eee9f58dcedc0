#pragma once

#include <string>

#include "graph/argument.h"
#include "pretrained/config.h"

namespace netc::pretrained {

/// The files that a call of `pretrained` names. Failures are E_PRETRAINED. Nothing is ever downloaded.
class Checkpoint {
 public:
  explicit Checkpoint(const Args& args);

  [[nodiscard]] const Config& config() const { return config_; }
  /// Fails if there are none.
  [[nodiscard]] std::string weights_path() const;
  /// Of one in the Hugging Face cache. Otherwise empty.
  [[nodiscard]] const std::string& commit() const { return place_.commit; }
  /// The commit, or else HNDL's digest of the files, for which it reads them whole.
  [[nodiscard]] std::string revision() const;

 private:
  struct Place {
    std::string config;
    std::string directory;  ///< Or else `file`.
    std::string file;
    std::string commit;
    std::string download;  ///< The command that would fetch it.
  };
  static Place locate(const std::string& source, const std::string& config);
  static Place locate_in_cache(const std::string& source);

  Place place_;
  Config config_;
};

}  // namespace netc::pretrained
