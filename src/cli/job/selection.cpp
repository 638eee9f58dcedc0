#include "cli/job/selection.h"

#include <algorithm>

namespace netc {

Selection select_rows(const Options& options, const Network& network, Index total) {
  if (!options.rows && !options.shard) return {0, total, total};
  if (network.mixes_samples()) {
    fail(Code::Data, "{} cannot be used, because this network mixes samples: each result depends on the whole batch",
         options.rows ? "--rows" : "--shard");
  }
  if (options.shard) {  // The first shards take the remainder, as in numpy.array_split.
    const auto [index, count] = *options.shard;
    return {index * (total / count) + std::min(index, total % count), total / count + (index < total % count ? 1 : 0),
            total};
  }
  const Index end = options.rows->end.value_or(total);
  if (std::max(options.rows->begin, end) > total) {
    fail(Code::Data, "--rows goes up to {}, but the batch has only {} rows", std::max(options.rows->begin, end), total);
  }
  return {options.rows->begin, end - options.rows->begin, total};
}

bool align_rows(ArrayReader& reader, Shape shape, const Selection& selection) {
  if (reader.shape() == shape) return true;
  if (shape[0] != selection.count) return false;
  shape[0] = selection.total;
  if (reader.shape() != shape) return false;
  reader.skip(selection.first);
  return true;
}

}  // namespace netc
