#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "io/weights/weights_file.h"

namespace netc {

/// What to say about a Mismatch's unused tensors, and about its misshapen ones. Either may be empty.
struct Remedies {
  std::string for_unused;
  std::string for_misshapen;
};

/// All the ways in which a file fails to fit a network.
struct Mismatch {
  struct Missing {
    int weight;       ///< Into Program::weights.
    std::string key;  ///< In the style of the file's other keys.
    Shape shape;
  };
  struct Misshapen {
    const StoredTensor* tensor;
    Shape wanted;
  };

  std::vector<Missing> missing;
  std::vector<const StoredTensor*> unused;
  std::vector<Misshapen> misshapen;
  std::vector<std::string> duplicates;
  std::vector<const StoredTensor*> foreign;

  [[nodiscard]] bool empty() const { return fills_network() && unused.empty(); }
  /// Whether every weight has its tensor, though there may be more.
  [[nodiscard]] bool fills_network() const {
    return missing.empty() && misshapen.empty() && duplicates.empty() && foreign.empty();
  }

  /// One diagnostic for each kind of fault.
  [[nodiscard]] std::vector<Diagnostic> report(const std::string& path, const Remedies& remedies) const;
};

/// Whether two shapes differ at most in leading axes of size 1.
bool same_but_for_leading_ones(const Shape& first, const Shape& second);

}  // namespace netc
