#include "graph/signature.h"

#include <algorithm>
#include <charconv>

namespace netc {
namespace {

/// The text is the catalogue's own, and the tests use every operator, so this does not look for mistakes.
class Reader {
 public:
  Reader(std::string_view text, std::vector<std::string_view>& symbols) : rest_(text), symbols_(symbols) {}

  bool accept(std::string_view mark) {
    skip_spaces();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  std::vector<Signature::Port> ports() {
    std::vector<Signature::Port> result;
    do {
      result.push_back(port());
    } while (accept(","));
    return result;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view word() {
    skip_spaces();
    const std::string_view result = rest_.substr(0, rest_.find_first_of(" ,*[]:"));
    rest_.remove_prefix(result.size());
    return result;
  }

  Signature::Port port() {
    Signature::Port result{word(), accept("*")};
    for (bool more = accept("["); more; more = accept(",")) {
      if (accept("...")) {
        result.ellipsis = static_cast<int>(result.pattern.size());
      } else {
        result.pattern.push_back(extent());
      }
    }
    accept("]");
    if (accept(":")) {
      result.dtype = dtype_named(word());
      result.any_dtype = !result.dtype;
    }
    return result;
  }

  Signature::Extent extent() {
    Signature::Extent result;
    std::string_view name = word();
    if (std::from_chars(name.begin(), name.end(), result.scale).ec == std::errc{}) {
      if (!accept("*")) return result;
      name = word();
    }
    result.symbol = static_cast<int>(std::ranges::find(symbols_, name) - symbols_.begin());
    if (result.symbol == std::ssize(symbols_)) symbols_.push_back(name);
    return result;
  }

  std::string_view rest_;
  std::vector<std::string_view>& symbols_;
};

}  // namespace

Signature::Signature(std::string_view text) {
  Reader reader(text, symbols);
  inputs = reader.ports();
  reader.accept("->");
  outputs = reader.ports();
}

}  // namespace netc
