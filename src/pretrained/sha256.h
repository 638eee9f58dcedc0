#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace netc::pretrained {

/// FIPS 180-4. It serves only to check a pinned `revision`, which does not justify loading a cryptography library.
class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  void add_file(const std::string& path);
  /// In hexadecimal. Call it once.
  std::string finish();

 private:
  void compress();

  std::array<std::uint32_t, 64> constants_{};
  std::array<std::uint32_t, 8> state_{};
  std::array<std::uint32_t, 64> words_{};  ///< The first 16 are the block being filled.
  std::uint64_t length_ = 0;
};

}  // namespace netc::pretrained
