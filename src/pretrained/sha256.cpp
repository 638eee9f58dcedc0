#include "pretrained/sha256.h"

#include <array>
#include <fstream>

#include "base/diagnostic.h"

namespace netc::pretrained {

void Sha256::add_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 18, '\0');
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) add(std::string_view(block).substr(0, file.gcount()));
  if (!file.eof()) fail(Code::Pretrained, "cannot read {}", path);
}

std::string Sha256::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &context_);
  std::string text;
  for (const unsigned char byte : digest) text += formatted("{:02x}", byte);
  return text;
}

}  // namespace netc::pretrained
