#pragma once

#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.h"

namespace netc::pretrained {

/// A checkpoint's config.json. A nested field is named by its path: "rope_parameters/rope_type". One that is absent or
/// null takes the default, and one of the wrong kind is a Failure with E_PRETRAINED.
class Config {
 public:
  explicit Config(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// An empty list or object counts as absent.
  [[nodiscard]] bool has(std::string_view field) const;
  /// Of a setting's names, in the maker's order of precedence, the first that the config has. Otherwise the last.
  [[nodiscard]] std::string first_of(std::initializer_list<std::string_view> fields) const;
  /// The paths of an object's members.
  [[nodiscard]] std::vector<std::string> fields_in(std::string_view field) const;
  [[nodiscard]] Index integer(std::string_view field, Index otherwise) const;
  [[nodiscard]] Index size(std::string_view field, Index otherwise) const;
  /// One number stands for as many as `otherwise` has.
  [[nodiscard]] Shape sizes(std::string_view field, Shape otherwise) const;
  /// A height and a width, or one number for both.
  [[nodiscard]] Shape height_and_width(std::string_view field, Index otherwise) const;
  [[nodiscard]] double positive(std::string_view field, double otherwise) const;
  [[nodiscard]] bool flag(std::string_view field, bool otherwise) const;
  [[nodiscard]] std::string text(std::string_view field, std::string_view otherwise = "") const;
  /// Under the name that the layers have for it.
  [[nodiscard]] std::string_view activation(std::string_view field, std::string_view otherwise) const;
  /// Layers in each stage. It refuses more than any real model has, so that a damaged config cannot exhaust memory.
  [[nodiscard]] Shape depths(std::string_view field, Shape otherwise) const;
  /// The same for a model with one stage.
  [[nodiscard]] Index depth(std::string_view field, Index otherwise) const;
  /// How many labels a transformers classifier has. With 0, an image model has no classifier.
  [[nodiscard]] Index classes() const;
  /// The class that transformers saved it from, such as "LlamaForCausalLM", or nothing.
  [[nodiscard]] std::string saved_class() const { return text("architectures/0"); }

  /// Refuses any other text in the field than `only`.
  void require(std::string_view field, std::string_view only) const;
  /// Refuses whichever of these it has.
  void refuse_any(std::initializer_list<std::string_view> fields) const;
  /// Fails, quoting the field. `why` follows "which": "netc does not implement".
  [[noreturn]] void refuse(std::string_view field, std::string_view why = "netc does not implement") const;

 private:
  [[nodiscard]] const nlohmann::json* find(std::string_view field) const;

  std::string path_;
  std::shared_ptr<const nlohmann::json> json_;
};

}  // namespace netc::pretrained
