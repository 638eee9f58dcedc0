#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "io/weights/weights_file.h"

namespace netc {

/// The keys that one weight may have: by its node's name, by its node's index, and HNDL's.
using Spellings = std::array<std::string, 3>;

/// All the ways in which a file fails to fit a network.
struct Mismatch {
  struct Missing {
    Spellings keys;
    size_t likeliest;  ///< Into `keys`: the style of the file's other keys.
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

  /// One diagnostic for each kind of fault, with the key rules that are likely to mend it. Empty if the file fits.
  [[nodiscard]] std::vector<Diagnostic> report(const std::string& path) const;
};

/// Whether two shapes differ at most in leading axes of size 1.
bool same_but_for_leading_ones(const Shape& first, const Shape& second);

}  // namespace netc
