#include "ops/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace netc::ops {
namespace {

/// Radians per position, for the pair that lies `share` of the way through its frequencies.
double frequency(const Rope& rope, double share, double positions, double head_width) {
  if (rope.scaling == Rope::Ntk) {
    return std::pow(rope.theta * std::pow(rope.scale, head_width / std::max(head_width - 2, 1.0)), -share);
  }
  const double base = std::pow(rope.theta, -share);
  const auto ramp = [&](double shortest, double longest) {
    return std::clamp((2 * std::numbers::pi / base - shortest) / (longest - shortest), 0.0, 1.0);
  };
  double slowed = rope.scaling == Rope::Linear ? 1 : 0;
  if (rope.scaling == Rope::Yarn) slowed = ramp(positions / 32, positions);
  if (rope.scaling == Rope::Llama3) {
    const double t = ramp(2048, 8192);
    slowed = t * t * (3 - 2 * t);
  }
  if (rope.scaling == Rope::Banded) {
    const double fastest = 2 * std::numbers::pi / rope.band[0];
    slowed = std::clamp((fastest - base) / (fastest - 2 * std::numbers::pi / rope.band[1]), 0.0, 1.0);
  }
  return std::lerp(base, base / rope.scale, slowed);
}

}  // namespace

Arg rope_theta_arg(std::string_view name) {
  return arg::real(name, "Base of the rotary frequencies.").above(1).or_else(Rope().theta);
}

Arg rope_scaling_arg() {
  return arg::choice("rope_scaling", "none linear ntk yarn llama3", "Which rotary frequencies to slow: see `rope`.");
}

Arg rope_scale_arg() { return arg::real("rope_scale", "By how much to slow them.").above(0).or_else(1); }

Arg spatial_shape_arg() {
  return arg::pair("spatial_shape", "Height and width, if the tokens are a grid.")
      .at_least(0)
      .at_most(kMaxExtent)
      .or_else(0);
}

Rope rope_of(const Args& args, std::string_view theta_name) {
  const auto [height, width] = args.pair("spatial_shape");
  Rope rope{.theta = args.real(theta_name), .scale = args.real("rope_scale"), .grid_width = height > 0 ? width : 0};
  if (args.is("rope_scaling", "linear")) rope.scaling = Rope::Linear;
  if (args.is("rope_scaling", "ntk")) rope.scaling = Rope::Ntk;
  if (args.is("rope_scaling", "yarn")) rope.scaling = Rope::Yarn;
  if (args.is("rope_scaling", "llama3")) rope.scaling = Rope::Llama3;
  return rope;
}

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
  return {b.concat({cos, cos}, -1), b.concat({sin * -1, sin}, -1)};
}

Value rotate(Value x, const RopeTables& tables) {
  Builder& b = *x.builder;
  const Index half = x.extent(-1) / 2;
  const Value turned = b.concat({b.slice(x, -1, half, half), b.slice(x, -1, 0, half)}, -1) * tables.sin;
  return x * tables.cos + turned;
}

}  // namespace netc::ops
