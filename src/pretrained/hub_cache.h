#pragma once

// The cache that huggingface_hub keeps on disk. Failures are E_PRETRAINED.

#include <filesystem>
#include <string>
#include <string_view>

namespace netc::pretrained {

inline constexpr std::string_view kHubScheme = "hf://";

/// Replaces a leading `~` as a shell would.
std::filesystem::path expand_home(const std::string& path);

/// The first place that the environment gives, in huggingface_hub's order.
std::filesystem::path cache_root();

/// One revision of one repository. It need not have been downloaded.
class Snapshot {
 public:
  /// `source` is hf://[OWNER/]REPO[@REVISION].
  explicit Snapshot(const std::string& source);

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] const std::string& commit() const { return commit_; }
  /// For a shell. It fetches the config, the files that match `weights`, and any adapter's config, without which an
  /// adapted model would pass for its base.
  [[nodiscard]] std::string download_command(std::string_view weights) const;

 private:
  std::string repository_;
  std::string revision_ = "main";
  std::string commit_;
  std::filesystem::path directory_;
};

}  // namespace netc::pretrained
