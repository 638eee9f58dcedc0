#include "pretrained/sha256.h"

#include <bit>
#include <cmath>
#include <fstream>
#include <utility>

#include "base/diagnostic.h"

namespace netc::pretrained {

Sha256::Sha256() {
  const auto fraction = [](double root) { return static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32)); };
  for (std::size_t number = 2, primes = 0; primes < constants_.size(); ++number) {
    std::size_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    if (primes < state_.size()) state_[primes] = fraction(std::sqrt(number));
    constants_[primes++] = fraction(std::cbrt(number));
  }
}

void Sha256::compress() {
  using std::rotr;
  auto [a, b, c, d, e, f, g, h] = state_;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (i >= 16) {
      const std::uint32_t x = words_[i - 15];
      const std::uint32_t y = words_[i - 2];
      words_[i] =
          words_[i - 16] + (rotr(x, 7) ^ rotr(x, 18) ^ x >> 3) + words_[i - 7] + (rotr(y, 17) ^ rotr(y, 19) ^ y >> 10);
    }
    const std::uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants_[i] + words_[i];
    const std::uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = std::exchange(g, std::exchange(f, std::exchange(e, d + first)));
    d = std::exchange(c, std::exchange(b, std::exchange(a, first + second)));
  }
  const std::array sums{a, b, c, d, e, f, g, h};
  for (std::size_t i = 0; i < sums.size(); ++i) state_[i] += sums[i];
}

void Sha256::add(std::string_view bytes) {
  for (const char byte : bytes) {
    std::uint32_t& word = words_[length_ % 64 / 4];
    word = word << 8 | static_cast<unsigned char>(byte);
    if (++length_ % 64 == 0) compress();
  }
}

void Sha256::add_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 16, '\0');
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) add(std::string_view(block).substr(0, file.gcount()));
  if (!file.eof()) fail(Code::Pretrained, "cannot read {}", path);
}

std::string Sha256::finish() {
  std::string padding = "\x80" + std::string((119 - length_ % 64) % 64, '\0');
  for (int shift = 56; shift >= 0; shift -= 8) padding += static_cast<char>(length_ * 8 >> shift);
  add(padding);
  std::string digest;
  for (const std::uint32_t word : state_) digest += formatted("{:08x}", word);
  return digest;
}

}  // namespace netc::pretrained
