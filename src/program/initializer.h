#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "base/index.h"

namespace netc {

/// How a fresh weight is drawn. The schemes are those of torch.nn.init.
struct Initializer {
  enum Kind : std::uint8_t {
    Constant,         ///< `mean`
    Uniform,          ///< On [low, high).
    Normal,           ///< With `mean`, and `scale` as its standard deviation.
    TruncatedNormal,  ///< The same, within [low, high].
    FanUniform,       ///< With standard deviation scale / sqrt(fan). Xavier's and Kaiming's schemes.
    FanNormal,
    Orthogonal,    ///< Times `scale`.
    LeftSingular,  ///< The first singular vectors of the weight `source`, as a matrix whose rows are its `axis`.
    RightSingular,
    Table,  ///< `element` at each flat index.
  };
  enum Fan : std::uint8_t { In, Out, Average };

  Kind kind = Constant;
  Fan fan = In;
  double mean = 0;
  double scale = 1;
  double low = 0;
  double high = 1;
  int source = -1;  ///< Into Program::weights.
  int axis = 0;
  std::function<double(Index)> element;

  static Initializer constant(double value) { return {.kind = Constant, .mean = value}; }
  static Initializer zeros() { return constant(0); }
  static Initializer ones() { return constant(1); }
  static Initializer uniform(double from, double to) { return {.kind = Uniform, .low = from, .high = to}; }
  static Initializer normal(double deviation) { return {.kind = Normal, .scale = deviation}; }
  static Initializer table(std::function<double(Index)> values) {
    return {.kind = Table, .element = std::move(values)};
  }

  /// Whether the weight must have two axes or more.
  [[nodiscard]] bool needs_matrix() const { return kind == FanUniform || kind == FanNormal || kind == Orthogonal; }
};

}  // namespace netc
