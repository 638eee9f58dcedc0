#pragma once

// Interprets a chain of elementwise functions, one function at a time over a block that fits the first-level cache.

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

constexpr Index kMapBlock = 1024;

struct Block {
  float* out;
  Index out_stride;
  Index rows, length;
};

/// One row of an operand, read the same way whether or not it repeats.
class RowReader {
 public:
  NETC_INLINE RowReader(const Operand& operand, Index row, float* spare)
      : data_(operand.data + row * operand.row_stride), offset_mask_(operand.repeats ? 0 : -1) {
    if (!operand.repeats) return;
    store(spare, Vec(*data_));
    data_ = spare;
  }
  [[nodiscard]] NETC_INLINE const float* at(Index offset) const { return data_ + (offset & offset_mask_); }

 private:
  const float* data_;
  Index offset_mask_;
};

template <class Formula, class... Operands>
[[gnu::flatten]] void combine(const Block block, Formula formula, const Operands... operands) {
  float spare[sizeof...(operands)][kLanes];
  for (Index row = 0; row < block.rows; ++row) {
    float* const out = block.out + row * block.out_stride;
    int used = 0;
    const RowReader readers[] = {RowReader(operands, row, spare[used++])...};
    for_each_vector(block.length, [&](Index offset, auto part) {
      Vec values[sizeof...(operands)];
      NETC_UNROLL for (size_t i = 0; i < sizeof...(operands); ++i) values[i] = part.load(readers[i].at(offset));
      part.store(out + offset, formula(values));
    });
  }
}

void copy_block(const Block& block, const Operand& x) {
  combine(
      block, [](const Vec* v) { return v[0]; }, x);
}

void activate_block(const Stage& stage, const Block& block, Operand x) {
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

void run_stage(const Stage& stage, const Block& block, const Operand& x, const Operand& y, const Operand& z) {
  const bool fused = stage.z != Stage::kAbsent;
  switch (stage.function) {
    case Function::Add:
      return combine(
          block, [](const Vec* v) { return v[0] + v[1]; }, x, y);
    case Function::Divide:
      return combine(
          block, [](const Vec* v) { return v[0] / v[1]; }, x, y);
    case Function::Subtract:
      if (fused)
        return combine(
            block, [](const Vec* v) { return (v[0] - v[1]) * v[2]; }, x, y, z);
      return combine(
          block, [](const Vec* v) { return v[0] - v[1]; }, x, y);
    case Function::Multiply:
      if (fused)
        return combine(
            block, [](const Vec* v) { return multiply_add(v[0], v[1], v[2]); }, x, y, z);
      return combine(
          block, [](const Vec* v) { return v[0] * v[1]; }, x, y);
    case Function::Select:
      return combine(
          block, [](const Vec* v) { return xsimd::select(v[0] == Vec(0.F), v[2], v[1]); }, x, y, z);
    default: return activate_block(stage, block, x);
  }
}

void map(const Map& m) {
  if (m.stage_count == 0) return copy_block({m.out, m.out_stride, m.rows, m.length}, m.operands[0]);
  alignas(64) float running[kMapBlock];
  const Index block_length = m.stage_count == 1 ? m.length : lesser(m.length, kMapBlock);
  const Index block_rows = m.stage_count == 1 ? m.rows : kMapBlock / block_length;
  for (Index row = 0; row < m.rows; row += block_rows) {
    for (Index start = 0; start < m.length; start += block_length) {
      const Index length = lesser(block_length, m.length - start);
      const auto argument = [&](int index) -> Operand {
        if (index < 0) return {running, length, false};
        const Operand& whole = m.operands[index];
        return {whole.data + row * whole.row_stride + (whole.repeats ? 0 : start), whole.row_stride, whole.repeats};
      };
      Block block{running, length, lesser(block_rows, m.rows - row), length};
      for (Index index = 0; index < m.stage_count; ++index) {
        if (index + 1 == m.stage_count) block = {m.out + row * m.out_stride + start, m.out_stride, block.rows, length};
        const Stage& stage = m.stages[index];
        run_stage(stage, block, argument(stage.x), argument(stage.y), argument(stage.z));
      }
    }
  }
}

}  // namespace
}  // namespace netc::kernels
