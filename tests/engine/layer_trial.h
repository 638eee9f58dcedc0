#pragma once

// One layer with chosen weights and inputs, on a method that the test forces.

#include <random>
#include <string>
#include <vector>

#include "engine/choose.h"
#include "engine/engine.h"
#include "program/array.h"

namespace netc::test {

struct LayerSpec {
  std::string name;
  Shape input;  ///< [B, C] for a linear layer, or else [B, C, L] or [B, C, H, W].
  Index outputs;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  bool transposed = false;
  bool causal = false;

  [[nodiscard]] int axes() const { return static_cast<int>(input.size()) - 2; }
  [[nodiscard]] Index taps() const { return axes() == 2 ? kernel * kernel : kernel; }
  /// Without a bias. Its one weight is [outputs, inputs, taps...], whether or not it is transposed.
  [[nodiscard]] Program program() const;
  [[nodiscard]] Shape weight_shape() const;
};

/// An instruction set, a layout and a method.
struct Way {
  std::string_view isa;
  engine::Overrides overrides;
  std::string name;
};

/// Every way in which this CPU can run the layer. Those that cannot apply to it are left out.
std::vector<Way> ways_to_run(const LayerSpec& layer);

/// Compiles once, and then runs any number of inputs.
class LayerRun {
 public:
  LayerRun(const LayerSpec& layer, const Array& weight, const Way& way);

  Array operator()(const Array& x) const;

 private:
  Program program_;
  Engine engine_;
};

/// In float64.
Array exact_sums(const LayerSpec& layer, const Array& weight, const Array& x);

/// Normally distributed, and exact in float32.
Array noise(const Shape& shape, std::mt19937& random);

}  // namespace netc::test
