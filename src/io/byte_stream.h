#pragma once

#include <optional>
#include <utility>

#include "io/input_file.h"

namespace netc {

/// Bytes that are read in order: those of a file, or of one member of an archive.
class ByteStream {
 public:
  explicit ByteStream(Origin from) : origin(std::move(from)) {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Fewer than `count` only at the end.
  virtual Index read(void* target, Index count) = 0;
  virtual void skip(Index count) = 0;
  /// Bytes that lie `offset` ahead, without a copy where that is possible. No `read` or `skip` may follow.
  virtual Bytes view(Index offset, Index count) = 0;
  [[nodiscard]] virtual std::optional<Index> remaining() const = 0;
  /// Fails if what was read cannot be trusted.
  virtual void finish() = 0;

  const Origin origin;
};

}  // namespace netc
