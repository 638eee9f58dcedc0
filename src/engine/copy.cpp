#include "engine/copy.h"

#include <cstring>

#include "base/element_size.h"
#include "engine/plan.h"

namespace netc::engine {
namespace {

enum : std::uint8_t { kTo, kFrom };
constexpr Index kGrain = 4 * kTaskCycles;
constexpr Index kShortRun = 4;

/// For elements that are not floats, and for reversed and very short runs, such as the edges of padding.
template <Index Size>
void copy_one_by_one(const std::byte* from, Index from_stride, Index step, std::byte* to, Index to_stride, Index rows,
                     Index length) {
  for (Index row = 0; row < rows; ++row, from += from_stride * Size, to += to_stride * Size) {
    for (Index i = 0; i < length; ++i) std::memcpy(to + i * Size, from + i * step * Size, Size);
  }
}

}  // namespace

Copy::Copy(const View& from, const View& to)
    : dtype_(from.dtype), sweep_(arrange(merge_loops({to, from}, to.order()))) {}

Sweep Copy::arrange(std::vector<Loop> loops) {
  Loop written;  // Along which the target's elements are adjacent.
  if (!loops.empty() && loops.back().strides[kTo] == 1) written = take_innermost(loops);
  const auto read = std::ranges::find_if(loops, [](const Loop& loop) { return loop.strides[kFrom] == 1; });
  const Index step = written.strides[kFrom];
  const bool streams = step == 1 || (step == 0 && written.count > kShortRun);
  const bool vectorises = dtype_ == DType::Float32;
  transposes_ = vectorises && !streams && read != loops.end();
  if (transposes_) {
    const Loop columns = take_loop(loops, read - loops.begin());
    can_activate_ =
        nearly_fills(written.count, kernels::kMostLanes) && nearly_fills(columns.count, kernels::kMostLanes);
    const Index rows = even_share(written.count, 256, kernels::kMostLanes);
    return {loops, {columns, even_share(columns.count, kGrain / rows, kernels::kMostLanes)}, {written, rows}, kGrain};
  }
  one_by_one_ = !vectorises || !streams || written.count == 1;
  // The kernel walks the innermost loop that is worth a call.
  const auto long_loop = std::find_if(loops.rbegin(), loops.rend(),
                                      [&](const Loop& loop) { return loop.count * written.count > 4 * kShortRun; });
  const Loop rows = long_loop == loops.rend() ? take_innermost(loops) : take_loop(loops, loops.rend() - long_loop - 1);
  const Index length = even_share(written.count, kGrain, kernels::kMostLanes);
  return {loops, {rows, even_share(rows.count, kGrain / length)}, {written, length}, kGrain};
}

void Copy::run(const kernels::Kernels& kernels, const void* from, void* to, Index task,
               const kernels::Stage* activation) const {
  const Offsets& down = sweep_.row_strides();
  const Index step = sweep_.column_strides()[kFrom];
  sweep_.run(task, [&](const Offsets& at, Index rows, Index length) {
    if (one_by_one_) {
      return visit_size(dtype_, [&](auto size) {
        copy_one_by_one<size>(static_cast<const std::byte*>(from) + at[kFrom] * size, down[kFrom], step,
                              static_cast<std::byte*>(to) + at[kTo] * size, down[kTo], rows, length);
      });
    }
    const float* const in = static_cast<const float*>(from) + at[kFrom];
    float* const out = static_cast<float*>(to) + at[kTo];
    if (transposes_) {
      return kernels.transpose({.in = in,
                                .in_stride = step,
                                .out = out,
                                .out_stride = down[kTo],
                                .rows = length,
                                .columns = rows,
                                .activation = activation});
    }
    const kernels::MapOperand source{.data = in, .row_stride = down[kFrom], .repeats = step == 0};
    kernels.map({.operands = &source, .out = out, .out_stride = down[kTo], .rows = rows, .length = length});
  });
}

void Copy::run_all(const kernels::Kernels& kernels, const void* from, void* to) const {
  for (Index task = 0; task < tasks(); ++task) run(kernels, from, to, task);
}

}  // namespace netc::engine
