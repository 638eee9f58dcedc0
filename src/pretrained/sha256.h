#pragma once

// The calls of 1.1.1, which OpenSSL 3 still has. Its newer ones would link in, and start, the whole library.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include <string>
#include <string_view>

namespace netc::pretrained {

class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }

  void add(std::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }
  void add_file(const std::string& path);
  /// In hexadecimal. Call it once.
  std::string finish();

 private:
  SHA256_CTX context_{};
};

}  // namespace netc::pretrained
