#include "program/functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace netc {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

double apply(const prim::Map& map, double x, double y, double z) {
  using reference::sigmoid;
  switch (map.function) {
    case Function::Clamp: return std::clamp(x, map.a, map.b);
    case Function::LeakyRelu: return x < 0 ? map.a * x : x;
    case Function::Elu: return x < 0 ? map.a * std::expm1(x) : x;
    case Function::Sigmoid: return sigmoid(x);
    case Function::Silu: return x * sigmoid(map.a * x);
    case Function::Tanh: return std::tanh(x);
    case Function::Gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
    case Function::GeluTanh: return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case Function::Softplus: return map.a * x > map.b ? x : softplus(map.a * x) / map.a;
    case Function::Mish: return x * std::tanh(softplus(x));
    case Function::HardSwish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Function::Exp: return std::exp(x);
    case Function::Sqrt: return std::sqrt(x);
    case Function::Sin: return std::sin(x);
    case Function::Cos: return std::cos(x);
    case Function::Add: return x + y;
    case Function::Subtract: return x - y;
    case Function::Multiply: return x * y;
    case Function::Divide: return x / y;
    case Function::Select: break;
  }
  return x != 0 ? y : z;
}

double reference::larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

double reference::sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

void reference::softmax(std::span<double> values) {
  const double top = std::accumulate(values.begin(), values.end(), -HUGE_VAL, larger);
  for (double& value : values) value = std::exp(value - top);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= sum;
}

}  // namespace netc
