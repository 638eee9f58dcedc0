#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/diagnostic.h"

namespace netc {

/// The file that some bytes came from, and the code that their faults get.
struct Origin {
  std::string name;
  Code code = Code::Data;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<const Args&...> pattern, const Args&... arguments) const {
    throw Failure(Diagnostic{code, formatted<Args...>(pattern, arguments...), name});
  }

  /// With E_IO and the text of `errno`. `action` completes "cannot ...".
  [[noreturn]] void fail_to(std::string_view action) const;
};

/// Tells a file from all others, whatever path or link leads to it.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};

/// Text from a file, made fit for a message: short, and with no control characters.
std::string printable(std::string_view text);

}  // namespace netc
