#pragma once

// Interprets a chain of elementwise functions, one function at a time over a block that fits the first-level cache.

#include "kernels/activations.h"

namespace netc::kernels {
namespace {

constexpr Index kMapBlock = 2048;
constexpr Index kLongRow = 512;

struct Block {
  float* out;
  Index out_stride;
  Index rows, length;
};

/// Bit i of `Repeats` says that operand i does. `formula` takes an array of vectors.
template <unsigned Repeats, size_t Count, class Formula>
[[gnu::flatten, gnu::noinline]] void combine_rows(const Block block, const Operand (&operands)[Count],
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
    return each_row([last, part = Part(block.length - last)](const float*, auto apply) {
      for (Index offset = 0; offset < last; offset += kLanes) apply(offset, Whole{});
      apply(last, part);
    });
  }
  each_row([&](const float* out, auto apply) {
    Index offset = unaligned_head(out, block.length);
    if (offset > 0) apply(0, Part(offset));
    for (; offset + 4 * kLanes <= block.length; offset += 4 * kLanes) {
      NETC_UNROLL for (int i = 0; i < 4; ++i) apply(offset + i * kLanes, Whole{});
    }
    for (; offset < block.length; offset += kLanes) apply(offset, Part(block.length - offset));
  });
}

template <size_t Count, class Formula, unsigned Repeats = (1U << Count) - 1>
NETC_INLINE void combine(const Block& block, const Operand (&operands)[Count], Formula formula) {
  unsigned repeats = 0;
  // A cast, since GCC 12 miscompiles the conditional form under UBSan.
  NETC_UNROLL for (size_t i = 0; i < Count; ++i) repeats |= static_cast<unsigned>(operands[i].repeats) << i;
  if (repeats == Repeats) return combine_rows<Repeats>(block, operands, formula);
  if constexpr (Repeats > 0) combine<Count, Formula, Repeats - 1>(block, operands, formula);
}

void copy_block(const Block& block, const Operand& x) {
  if (!x.repeats &&
      block.length >= kLongRow) {  // The C library can write whole cache lines without reading them first.
    for (Index row = 0; row < block.rows; ++row) {
      __builtin_memcpy(block.out + row * block.out_stride, x.data + row * x.row_stride, block.length * sizeof(float));
    }
    return;
  }
  combine(block, {x}, [](const Vec* v) { return v[0]; });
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

/// An operand that is the same for every row, or that has one value for each.
template <bool Repeats>
struct Coefficient {
  const Operand& operand;
  Vec shared;

  NETC_INLINE Coefficient(const Operand& of, Index offset, Part part)
      : operand(of), shared(Repeats ? Vec(0.F) : part.load(of.data + offset)) {}
  [[nodiscard]] NETC_INLINE Vec at(Index row) const {
    return Repeats ? Vec(operand.data[row * operand.row_stride]) : shared;
  }
};

/// (x - mean) * scale * weight + bias, a column at a time, so that the shared operands stay in registers.
template <bool StatisticsRepeat, bool WeightsRepeat>
[[gnu::flatten]] void standardize(const Block block, const Operand x, const Operand mean, const Operand scale,
                                  const Operand weight, const Operand bias) {
  for (Index offset = 0; offset < block.length; offset += kLanes) {
    const Part part(block.length - offset);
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

/// The two stages of a norm as one pass, or null if they are not that.
auto* standardizer(const Map& m) {
  using Pass = decltype(standardize<false, false>);
  constexpr Pass* kNone = nullptr;
  const auto fits = [&](const Stage& stage, Function function) {
    if (stage.function != function || stage.y < 0 || stage.z < 0) return false;
    const Operand& y = m.operands[stage.y];
    const Operand& z = m.operands[stage.z];
    return y.repeats == z.repeats && (y.repeats || (y.row_stride == 0 && z.row_stride == 0));
  };
  if (m.stage_count < 2 || m.rows < 4 || !fits(m.stages[0], Function::Subtract) ||
      !fits(m.stages[1], Function::Multiply) || m.operands[m.stages[0].x].repeats) {
    return kNone;
  }
  constexpr Pass* kPasses[2][2] = {{standardize<false, false>, standardize<false, true>},
                                   {standardize<true, false>, standardize<true, true>}};
  return kPasses[m.operands[m.stages[0].y].repeats ? 1 : 0][m.operands[m.stages[1].y].repeats ? 1 : 0];
}

void run_stage(const Stage& stage, const Block& block, const Operand& x, const Operand& y, const Operand& z) {
  const bool fused = stage.z != Stage::kAbsent;
  switch (stage.function) {
    case Function::Add: return combine(block, {x, y}, [](const Vec* v) { return v[0] + v[1]; });
    case Function::Divide: return combine(block, {x, y}, [](const Vec* v) { return v[0] / v[1]; });
    case Function::Subtract:
      if (fused) return combine(block, {x, y, z}, [](const Vec* v) { return (v[0] - v[1]) * v[2]; });
      return combine(block, {x, y}, [](const Vec* v) { return v[0] - v[1]; });
    case Function::Multiply:
      if (fused) return combine(block, {x, y, z}, [](const Vec* v) { return multiply_add(v[0], v[1], v[2]); });
      return combine(block, {x, y}, [](const Vec* v) { return v[0] * v[1]; });
    case Function::Select:
      return combine(block, {x, y, z}, [](const Vec* v) { return xsimd::select(v[0] == Vec(0.F), v[2], v[1]); });
    default: return activate_block(stage, block, x);
  }
}

void map(const Map& m) {
  if (m.stage_count == 0) return copy_block({m.out, m.out_stride, m.rows, m.length}, m.operands[0]);
  auto* const norm = standardizer(m);
  alignas(64) float running[kMapBlock];
  const Index block_length =
      m.stage_count == 1 ? m.length : lesser(m.length, norm != nullptr ? kMapBlock / 4 : kMapBlock);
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
      for (Index index = norm != nullptr ? 1 : 0; index < m.stage_count; ++index) {
        if (index + 1 == m.stage_count) block = {m.out + row * m.out_stride + start, m.out_stride, block.rows, length};
        const Stage& stage = m.stages[index];
        if (norm != nullptr && index == 1) {
          const Stage& first = m.stages[0];
          norm(block, argument(first.x), argument(first.y), argument(first.z), argument(stage.y), argument(stage.z));
        } else {
          run_stage(stage, block, argument(stage.x), argument(stage.y), argument(stage.z));
        }
      }
    }
  }
}

}  // namespace
}  // namespace netc::kernels
