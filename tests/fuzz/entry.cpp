#include <cstdint>

#include "base/diagnostic.h"
#include "fuzz.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  try {
    netc::fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
  } catch (const netc::Failure& failure) {
    netc::require(!failure.diagnostics.front().message.empty());
    return 0;
  }
}
