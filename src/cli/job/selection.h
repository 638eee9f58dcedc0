#pragma once

#include "cli/options.h"
#include "io/arrays/array_file.h"

namespace netc {

/// The examples that a job runs, out of all that its inputs hold.
struct Selection {
  Index first = 0;
  Index count = 0;
  Index total = 0;
};

/// By --rows or --shard, out of a batch of `total`.
Selection select_rows(const Options& options, const Network& network, Index total);

/// Readies `reader` to give the rows that go with `shape`. It may hold just those, or the whole batch's, so that
/// every shard can be given the same file. False if it has neither shape.
bool align_rows(ArrayReader& reader, Shape shape, const Selection& selection);

}  // namespace netc
