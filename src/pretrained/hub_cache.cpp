#include "pretrained/hub_cache.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/diagnostic.h"

namespace netc::pretrained {
namespace {

namespace fs = std::filesystem;

/// Null if it is not set.
const char* environment(const std::string& name) {
  return std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): netc never sets one.
}

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

/// Whether a shell takes it as it stands.
bool is_plain(std::string_view text) {
  return std::ranges::all_of(
      text, [](char letter) { return is_word_letter(letter) || letter == '-' || letter == '.' || letter == '/'; });
}

std::string shell_word(std::string_view text) {
  if (is_plain(text)) return std::string(text);
  return "'" + join(text, "", [](char letter) { return letter == '\'' ? R"('\'')" : std::string(1, letter); }) + "'";
}

/// Replaces $NAME and ${NAME}. As in Python's os.path.expandvars, one that is not set stays.
std::string expand_variables(std::string text) {
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const bool braced = text[at + 1] == '{';
    const std::size_t start = at + (braced ? 2 : 1);
    std::size_t end = start;
    while (is_word_letter(text[end])) ++end;
    const char* value = braced && text[end] != '}' ? nullptr : environment(text.substr(start, end - start));
    if (value != nullptr) text.replace(at, end - at + (braced ? 1 : 0), value);
    at += value == nullptr ? 1 : std::string_view(value).size();
  }
  return text;
}

}  // namespace

fs::path expand_home(const std::string& path) {
  const char* home = environment("HOME");
  return home != nullptr && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

fs::path cache_root() {
  for (const auto& [variable, below] : {std::pair{"HF_HUB_CACHE", ""},
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HOME", "hub"},
                                        {"XDG_CACHE_HOME", "huggingface/hub"}}) {
    const char* root = environment(variable);
    if (root != nullptr && *root != '\0') return fs::path(expand_variables(expand_home(root))) / below;
  }
  return expand_home("~/.cache/huggingface/hub");
}

Snapshot::Snapshot(const std::string& source) {
  const std::size_t at = source.find('@');
  repository_ = source.substr(0, at).substr(kHubScheme.size());
  if (at != std::string::npos) revision_ = source.substr(at + 1);
  if (repository_.empty() || !is_plain(repository_) || !is_word_letter(repository_.front()) ||
      repository_.ends_with('/') || std::ranges::count(repository_, '/') > 1 || revision_.empty()) {
    fail(Code::Pretrained, "`{}` is not of the form hf://OWNER/REPO or hf://OWNER/REPO@REVISION", source);
  }
  std::string name = "models--" + repository_;
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) name.replace(slash, 1, "--");
  const fs::path folder = cache_root() / name;
  commit_ = revision_;  // Unless it is a branch or a tag.
  std::error_code error;
  if (fs::is_regular_file(folder / "refs" / revision_, error)) std::ifstream(folder / "refs" / revision_) >> commit_;
  directory_ = folder / "snapshots" / commit_;
}

std::string Snapshot::download_command(std::string_view weights) const {
  return formatted("hf download {} config.json {} 'adapter_config*'{}", repository_, shell_word(weights),
                   revision_ == "main" ? "" : " --revision " + shell_word(revision_));
}

}  // namespace netc::pretrained
