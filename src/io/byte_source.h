#pragma once

#include <optional>
#include <string>
#include <utility>

#include "io/bytes.h"
#include "io/origin.h"

namespace netc {

/// The bytes of a file, or of one member of an archive.
class ByteSource {
 public:
  explicit ByteSource(Origin from) : origin(std::move(from)) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// A pipe has none.
  [[nodiscard]] virtual std::optional<Index> size() const = 0;
  /// A pipe or a compressed member is not: each read must begin at or after the end of the one before.
  [[nodiscard]] virtual bool is_seekable() const = 0;

  /// Fewer than `count` only at the end.
  virtual Index read_at(Index offset, void* target, Index count) = 0;
  /// Read-only, and without a copy where that is possible. Any checksum is verified first.
  virtual Bytes view(Index offset, Index count) = 0;
  /// Fails if what was read cannot be trusted.
  virtual void verify() = 0;

  void read_exactly(Index offset, void* target, Index count) {
    if (read_at(offset, target, count) < count) origin.fail("the file is cut short");
  }

  std::string text_at(Index offset, Index count) {
    std::string text(count, '\0');
    read_exactly(offset, text.data(), count);
    return text;
  }

  const Origin origin;

 protected:
  /// How much to read at a time when passing over data, so that it stays in cache.
  static constexpr Index kBlock = Index{1} << 18;
};

}  // namespace netc
