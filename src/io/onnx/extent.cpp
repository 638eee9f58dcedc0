#include "io/onnx/extent.h"

#include <algorithm>

#include "base/text.h"

namespace netc::onnx {
namespace {

Index applied(Term::Kind kind, Index x, Index y) {
  switch (kind) {
    case Term::Sum: return x + y;
    case Term::Product: return checked_multiply(x, y);
    case Term::Maximum: return std::max(x, y);
    default: return x / y;
  }
}

std::string spelt(Term::Kind kind, const std::string& x, const std::string& y) {
  const auto grouped = [](const std::string& text) {
    return text.find_first_of("+-*/") == std::string::npos ? text : "(" + text + ")";
  };
  switch (kind) {
    case Term::Sum: return x + "+" + y;
    case Term::Product: return grouped(x) + "*" + grouped(y);
    case Term::Maximum: return formatted("max({},{})", x, y);
    default: return grouped(x) + "//" + y;
  }
}

}  // namespace

Extent operator+(Extent x, Index number) {
  x.offset += number;
  return x;
}

Extent operator*(Extent x, Index number) {
  if (number == 0) return 0;
  x.scale *= number;
  x.offset *= number;
  return x;
}

Extent Algebra::of(int term) {
  Extent alone;
  alone.scale = 1;
  alone.term = term;
  return alone;
}

Extent Algebra::size(char letter, Shape values) {
  terms_.push_back({Term::Size, letter, {}, {letter}, {letter}, std::move(values)});
  return of(static_cast<int>(terms_.size()) - 1);
}

Extent Algebra::sum(Extent x, Extent y) {
  if (x.is_fixed()) return y + x.offset;
  if (!y.is_fixed() && x.term != y.term) return combine(Term::Sum, x, y);
  x.scale += y.scale;
  return x + y.offset;
}

Extent Algebra::product(Extent x, Extent y) {
  if (x.is_fixed()) return y * x.offset;
  return y.is_fixed() ? x * y.offset : combine(Term::Product, x, y);
}

Extent Algebra::product(const Extents& factors) {
  Extent varying = 1;
  Index fixed = 1;  // It stays outside the term, where a division can cancel it.
  for (const Extent factor : factors) {
    if (factor.is_fixed()) fixed *= factor.offset;
    if (!factor.is_fixed()) varying = product(varying, factor);
  }
  return varying * fixed;
}

Extent Algebra::maximum(Extent x, Extent y) {
  if (x.is_fixed() && y.is_fixed()) return std::max(x.offset, y.offset);
  if (x == y || y == 1) return x;
  return x == 1 ? y : combine(Term::Maximum, std::min(x, y), std::max(x, y));
}

Extent Algebra::quotient(Extent x, Index divisor) {
  if (x.scale % divisor != 0) return combine(Term::Quotient, x, divisor);
  x.scale /= divisor;
  x.offset = x.offset / divisor - (x.offset % divisor < 0 ? 1 : 0);
  return x;
}

Extent Algebra::combine(Term::Kind kind, Extent x, Extent y) {
  constexpr std::size_t kLongestText = 80;  // That of a deep network could double with each layer.
  const auto [entry, is_new] = made_.try_emplace({kind, x, y}, static_cast<int>(terms_.size()));
  if (!is_new) return of(entry->second);
  Term term{kind, x, y, spelt(kind, text(x), text(y))};
  if (term.text.size() > kLongestText) term.text = formatted("size{}", entry->second);
  std::ranges::set_union(letters(x), letters(y), std::back_inserter(term.letters));
  for (std::size_t trial = 0; trial < terms_[0].values.size(); ++trial) {
    term.values.push_back(applied(kind, value(x, trial), value(y, trial)));
  }
  terms_.push_back(std::move(term));
  return of(entry->second);
}

Index Algebra::value(Extent x, std::size_t trial) const {
  return x.is_fixed() ? x.offset : x.scale * terms_[x.term].values[trial] + x.offset;
}

std::string Algebra::text(Extent x) const {
  if (x.is_fixed()) return std::to_string(x.offset);
  const std::string& term = terms_[x.term].text;
  const std::string scaled = x.scale == 1 ? term : spelt(Term::Product, std::to_string(x.scale), term);
  return x.offset == 0 ? scaled : formatted("{}{:+}", scaled, x.offset);
}

}  // namespace netc::onnx
