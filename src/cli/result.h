#pragma once

#include <string>

#include "io/array_file.h"

namespace netc {

/// The examples that a job runs, out of all that its inputs hold.
struct Selection {
  Index first = 0;
  Index count = 0;
  Index total = 0;
};

/// A value that a job computes: one of the network's outputs, or a node's.
struct Result {
  std::string name;
  size_t slot = 0;  ///< Into the outputs of the job's program.
  DType dtype = DType::Float32;
  Shape shape;  ///< Over all the selected examples.
};

/// Readies `reader` to give the rows that go with `shape`. It may hold just those, or the whole batch's, so that
/// every shard can be given the same file. False if it has neither shape.
inline bool align_rows(ArrayReader& reader, Shape shape, const Selection& selection) {
  if (reader.shape() == shape) return true;
  if (shape[0] != selection.count) return false;
  shape[0] = selection.total;
  if (reader.shape() != shape) return false;
  reader.skip(selection.first);
  return true;
}

}  // namespace netc
