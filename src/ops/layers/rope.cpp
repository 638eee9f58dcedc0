#include "ops/layers/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/diagnostic.h"

namespace netc::ops {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// How far `value` is on the way from `start` to `end`, from 0 to 1.
double ramp(double value, double start, double end) { return std::clamp((value - start) / (end - start), 0.0, 1.0); }

/// How much of Rope::scale applies to a frequency, from 0 to 1.
double slowing(const Rope& rope, double frequency, double positions) {
  switch (rope.scaling) {
    case Rope::Linear: return 1;
    case Rope::Yarn: return ramp(kTurn / frequency, positions / 32, positions);
    case Rope::Llama3: {
      const double t = ramp(kTurn / frequency, 2048, 8192);
      return t * t * (3 - 2 * t);
    }
    case Rope::Banded: return 1 - ramp(frequency, kTurn / rope.band[1], kTurn / rope.band[0]);
    default: return 0;
  }
}

/// Radians per position, for the pair that lies `share` of the way through its frequencies.
double frequency(const Rope& rope, double share, double positions, double head_width) {
  const double stretch =
      rope.scaling == Rope::Ntk ? std::pow(rope.scale, head_width / std::max(head_width - 2, 1.0)) : 1;
  const double base = std::pow(rope.theta * stretch, -share);
  return std::lerp(base, base / rope.scale, slowing(rope, base, positions));
}

/// Only YaRN's frequencies depend on the length, so they are given as they are before it slows them.
prim::PositionRows rows_of(Rope rope, prim::PositionRows::Kind kind, Index head_width) {
  prim::PositionRows rows{kind};
  if (rope.scaling == Rope::Yarn) {
    rows.yarn_scale = rope.scale;
    rope.scaling = Rope::None;
  }
  const auto width = static_cast<double>(head_width);
  for (Index pair = 0; pair < head_width / 2; ++pair) {
    rows.frequencies.push_back(frequency(rope, 2 * static_cast<double>(pair) / width, 0, width));
  }
  return rows;
}

}  // namespace

RopeTables rope_tables(Builder& b, const Rope& rope, Index positions, Index head_width) {
  const Index unit = rope.grid_width > 0 ? 4 : 2;
  if (head_width % unit != 0) {
    fail(Code::Constraint, "rotary embedding needs a head width that is a multiple of {}, not {}", unit, head_width);
  }
  const Index pairs = head_width / 2;
  const auto angle = [rope, positions, head_width, pairs, frequencies = head_width / unit](Index i) {
    Index position = i / pairs;
    if (rope.grid_width > 0) {
      position = i % pairs < frequencies ? position / rope.grid_width : position % rope.grid_width;
    }
    const double share = static_cast<double>(i % frequencies) / static_cast<double>(frequencies);
    return static_cast<double>(position) *
           frequency(rope, share, static_cast<double>(positions), static_cast<double>(head_width));
  };
  const Value cos = b.literal({positions, 1, pairs}, [angle](Index i) { return std::cos(angle(i)); });
  const Value sin = b.literal({positions, 1, pairs}, [angle](Index i) { return std::sin(angle(i)); });
  if (b.is_for_any_size() && rope.grid_width == 0) {
    b.with_rows(cos, rows_of(rope, prim::PositionRows::Cosine, head_width));
    b.with_rows(sin, rows_of(rope, prim::PositionRows::Sine, head_width));
  }
  return {b.concat({cos, cos}, -1), b.concat({sin * -1, sin}, -1)};
}

Value rotate(Value x, const RopeTables& tables) {
  Builder& b = *x.builder;
  const Index half = x.extent(-1) / 2;
  const Value turned = b.concat({b.slice(x, -1, half, half), b.slice(x, -1, 0, half)}, -1) * tables.sin;
  return x * tables.cos + turned;
}

}  // namespace netc::ops
