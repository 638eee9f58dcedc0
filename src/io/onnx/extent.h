#pragma once

// Extents as formulas in a network's named sizes.

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/shape.h"

namespace netc::onnx {

/// scale * term + offset, or with no term, a plain number.
struct Extent {
  Index offset = 0;
  Index scale = 0;
  int term = -1;  ///< Into Algebra::terms().

  Extent(Index number = 0) : offset(number) {}  // NOLINT(google-explicit-constructor): a number is an extent.

  [[nodiscard]] bool is_fixed() const { return term < 0; }
  auto operator<=>(const Extent&) const = default;
};
using Extents = std::vector<Extent>;

Extent operator+(Extent x, Index number);
Extent operator*(Extent x, Index number);

/// What cannot be written as a multiple of something simpler.
struct Term {
  enum Kind : std::uint8_t { Size, Sum, Product, Maximum, Quotient } kind;
  Extent a;  ///< For a named size, its letter.
  Extent b;
  std::string text;
  std::string letters;  ///< The named sizes in it.
  Shape values;         ///< In each trial: see trials.h.
};

/// Makes each term once, so that extents which are worked out alike are equal.
class Algebra {
 public:
  Extent size(char letter, Shape values);
  Extent sum(Extent x, Extent y);
  Extent product(Extent x, Extent y);
  Extent product(const Extents& factors);
  Extent maximum(Extent x, Extent y);
  /// Rounded down. `x` is never negative.
  Extent quotient(Extent x, Index divisor);

  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  /// The term alone.
  [[nodiscard]] static Extent of(int term);
  [[nodiscard]] Index value(Extent x, std::size_t trial) const;
  [[nodiscard]] std::string letters(Extent x) const { return x.is_fixed() ? "" : terms_[x.term].letters; }
  /// "T", "2*T+1", "(T+1)//2"
  [[nodiscard]] std::string text(Extent x) const;

 private:
  Extent combine(Term::Kind kind, Extent x, Extent y);

  std::vector<Term> terms_;
  std::map<std::tuple<Term::Kind, Extent, Extent>, int> made_;
};

}  // namespace netc::onnx
