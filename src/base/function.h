#pragma once

#include <cstdint>

namespace netc {

/// What can be done to each element. `a` and `b` are the function's constants.
enum class Function : std::uint8_t {
  Clamp,      ///< To [a, b], keeping NaN. ReLU is [0, infinity].
  LeakyRelu,  ///< x, or a * x below zero.
  Elu,        ///< x, or a * (exp(x) - 1) below zero.
  Sigmoid,
  Silu,  ///< x * sigmoid(a * x)
  Tanh,
  Gelu,
  GeluTanh,
  Softplus,  ///< log(1 + exp(a * x)) / a, or x where a * x > b.
  Mish,
  HardSwish,
  Exp,
  Sqrt,
  Sin,
  Cos,
  // Two operands.
  Add,
  Subtract,
  Multiply,
  Divide,
  // Three: the second where the first is not zero, else the third.
  Select,
};

}  // namespace netc
