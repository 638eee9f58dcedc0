#pragma once

// Interprets a chain of elementwise functions, one function at a time over a block that fits the first-level cache.

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

constexpr Index kBlockFloats = 2048;
constexpr Index kLongRow = 512;

struct MapBlock {
  float* out;
  Index out_stride;
  Index rows, length;
};

/// Bit i of `Repeats` says that operand i does. `formula` takes an array of vectors.
template <unsigned Repeats, size_t Count, class Formula>
[[gnu::flatten, gnu::noinline]] void combine_rows(const MapBlock block, const MapOperand (&operands)[Count],
                                                  Formula formula) {
  // Calls `walk(out, apply)` for each row, where `apply(offset, part)` does one vector.
  const auto each_row = [&](auto walk) {
    const float* rows[Count];
    NETC_UNROLL for (size_t i = 0; i < Count; ++i) rows[i] = operands[i].data;
    float* out = block.out;
    for (Index left = block.rows; left > 0; --left, out = opaque(out + block.out_stride)) {
      Vec values[Count];
      NETC_UNROLL for (size_t i = 0; i < Count; ++i) values[i] = Vec((Repeats >> i & 1) != 0 ? *rows[i] : 0.F);
      walk(out, [&](Index offset, auto part) {
        NETC_UNROLL for (size_t i = 0; i < Count; ++i) {
          if ((Repeats >> i & 1) == 0) values[i] = part.load(rows[i] + offset);
        }
        part.store(out + offset, formula(values));
      });
      NETC_UNROLL for (size_t i = 0; i < Count; ++i) rows[i] = opaque(rows[i] + operands[i].row_stride);
    }
  };
  if (block.length < kAlignedRun) {
    const Index last = (block.length - 1) / kLanes * kLanes;
    return each_row([last, part = Partial(block.length - last)](const float*, auto apply) {
      for (Index offset = 0; offset < last; offset += kLanes) apply(offset, Whole{});
      apply(last, part);
    });
  }
  each_row([&](const float* out, auto apply) {
    Index offset = unaligned_head(out, block.length);
    if (offset > 0) apply(0, Partial(offset));
    for (; offset + 4 * kLanes <= block.length; offset += 4 * kLanes) {
      NETC_UNROLL for (int i = 0; i < 4; ++i) apply(offset + i * kLanes, Whole{});
    }
    for (; offset < block.length; offset += kLanes) apply(offset, Partial(block.length - offset));
  });
}

template <size_t Count, class Formula, unsigned Repeats = (1U << Count) - 1>
NETC_INLINE void combine(const MapBlock& block, const MapOperand (&operands)[Count], Formula formula) {
  unsigned repeats = 0;
  // A cast, since GCC 12 miscompiles the conditional form under UBSan.
  NETC_UNROLL for (size_t i = 0; i < Count; ++i) repeats |= static_cast<unsigned>(operands[i].repeats) << i;
  if (repeats == Repeats) return combine_rows<Repeats>(block, operands, formula);
  if constexpr (Repeats > 0) combine<Count, Formula, Repeats - 1>(block, operands, formula);
}

void copy_block(const MapBlock& block, const MapOperand& x) {
  if (!x.repeats &&
      block.length >= kLongRow) {  // The C library can write whole cache lines without reading them first.
    for (Index row = 0; row < block.rows; ++row) {
      __builtin_memcpy(block.out + row * block.out_stride, x.data + row * x.row_stride, block.length * sizeof(float));
    }
    return;
  }
  combine(block, {x}, [](const Vec* v) { return v[0]; });
}

void activate_block(const Stage& stage, const MapBlock& block, MapOperand x) {
  if (x.repeats) {
    copy_block(block, x);
    x = {block.out, block.out_stride, false};
  }
  if (x.row_stride == block.length && block.out_stride == block.length) {
    return activate(stage, x.data, block.out, block.rows * block.length);
  }
  for (Index row = 0; row < block.rows; ++row) {
    activate(stage, x.data + row * x.row_stride, block.out + row * block.out_stride, block.length);
  }
}

/// An operand that is the same for every row, or that has one value for each.
template <bool Repeats>
struct Coefficient {
  const MapOperand& operand;
  Vec shared;

  NETC_INLINE Coefficient(const MapOperand& of, Index offset, Partial part)
      : operand(of), shared(Repeats ? Vec(0.F) : part.load(of.data + offset)) {}
  [[nodiscard]] NETC_INLINE Vec at(Index row) const {
    return Repeats ? Vec(operand.data[row * operand.row_stride]) : shared;
  }
};

/// (x - mean) * scale * weight + bias, a column at a time, so that the shared operands stay in registers.
template <bool StatisticsRepeat, bool WeightsRepeat>
[[gnu::flatten]] void standardize(const MapBlock block, const MapOperand x, const MapOperand mean,
                                  const MapOperand scale, const MapOperand weight, const MapOperand bias) {
  for (Index offset = 0; offset < block.length; offset += kLanes) {
    const Partial part(block.length - offset);
    const Coefficient<StatisticsRepeat> means(mean, offset, part);
    const Coefficient<StatisticsRepeat> scales(scale, offset, part);
    const Coefficient<WeightsRepeat> weights(weight, offset, part);
    const Coefficient<WeightsRepeat> biases(bias, offset, part);
    _Pragma("GCC unroll 4") for (Index row = 0; row < block.rows; ++row) {
      const Vec centred = part.load(x.data + row * x.row_stride + offset) - means.at(row);
      part.store(block.out + row * block.out_stride + offset,
                 multiply_add(centred, scales.at(row) * weights.at(row), biases.at(row)));
    }
  }
}

void apply_function(const Stage& stage, const MapBlock& block, const MapOperand* in) {
  switch (stage.function) {
    case Function::Add: return combine(block, {in[0], in[1]}, [](const Vec* v) { return v[0] + v[1]; });
    case Function::Subtract: return combine(block, {in[0], in[1]}, [](const Vec* v) { return v[0] - v[1]; });
    case Function::Multiply: return combine(block, {in[0], in[1]}, [](const Vec* v) { return v[0] * v[1]; });
    case Function::Divide: return combine(block, {in[0], in[1]}, [](const Vec* v) { return v[0] / v[1]; });
    case Function::Select:
      return combine(block, {in[0], in[1], in[2]},
                     [](const Vec* v) { return xsimd::select(v[0] == Vec(0.F), v[2], v[1]); });
    default: return activate_block(stage, block, in[0]);
  }
}

void run_stage(const Stage& stage, const MapBlock& block, const MapOperand* in) {
  switch (stage.kind) {
    case Stage::Apply: return apply_function(stage, block, in);
    case Stage::MultiplyAdd:
      return combine(block, {in[0], in[1], in[2]}, [](const Vec* v) { return multiply_add(v[0], v[1], v[2]); });
    case Stage::Standardize:
      return combine(block, {in[0], in[1], in[2]}, [](const Vec* v) { return (v[0] - v[1]) * v[2]; });
    case Stage::StandardizeAffine: break;
  }
  constexpr decltype(&standardize<false, false>) kByRepeats[2][2] = {
      {standardize<false, false>, standardize<false, true>}, {standardize<true, false>, standardize<true, true>}};
  kByRepeats[in[1].repeats ? 1 : 0][in[3].repeats ? 1 : 0](block, in[0], in[1], in[2], in[3], in[4]);
}

void map(const Map& m) {
  if (m.stage_count == 0) return copy_block({m.out, m.out_stride, m.rows, m.length}, m.operands[0]);
  alignas(64) float running[kBlockFloats];
  // A norm walks down the columns of its block, which must therefore have a few rows.
  const bool by_columns = m.stages[0].kind == Stage::StandardizeAffine;
  const bool one_block = m.stage_count == 1 && !by_columns;
  const Index block_length = one_block ? m.length : lesser(m.length, by_columns ? kBlockFloats / 4 : kBlockFloats);
  const Index block_rows = one_block ? m.rows : kBlockFloats / block_length;
  for (Index row = 0; row < m.rows; row += block_rows) {
    for (Index start = 0; start < m.length; start += block_length) {
      const Index length = lesser(block_length, m.length - start);
      const auto argument = [&](int index) -> MapOperand {
        if (index == Stage::kPrevious) return {running, length, false};
        const MapOperand& whole = m.operands[index];
        return {whole.data + row * whole.row_stride + (whole.repeats ? 0 : start), whole.row_stride, whole.repeats};
      };
      MapBlock block{running, length, lesser(block_rows, m.rows - row), length};
      for (Index index = 0; index < m.stage_count; ++index) {
        if (index + 1 == m.stage_count) block = {m.out + row * m.out_stride + start, m.out_stride, block.rows, length};
        const Stage& stage = m.stages[index];
        MapOperand arguments[5];
        for (int i = 0; i < 5; ++i) arguments[i] = argument(stage.arguments[i]);
        run_stage(stage, block, arguments);
      }
    }
  }
}

}  // namespace
}  // namespace netc::kernels
