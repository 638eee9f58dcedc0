#include "io/origin.h"

#include <cerrno>
#include <system_error>

#include "base/wording.h"

namespace netc {

void Origin::fail_to(std::string_view action) const {
  const std::string reason = std::generic_category().message(errno);
  Origin{name, Code::Io}.fail("cannot {}: {}", action, reason);
}

std::string printable(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string result;
  for (const char letter : shortened(text, kLongest)) {
    const auto byte = static_cast<unsigned char>(letter);
    result += byte < 0x20 || byte == 0x7F ? formatted("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shortened(result, kLongest);  // Again, since an escape is longer than its byte.
}

}  // namespace netc
