#include "engine/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "catch.h"
#include "program/evaluator.h"

namespace netc::test {
namespace {

/// Empty if they agree.
std::string difference(const Array& got, const Array& want, double tolerance) {
  double largest = 1e-3;
  for (const double value : want.values) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (size_t i = 0; i < want.values.size(); ++i) {
    const double a = got.values[i];
    const double b = want.values[i];
    if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * largest) continue;
    return formatted("element {} of {} is {}, not {}", i, to_string(want.shape), a, b);
  }
  return {};
}

bool is_same(const Array& a, const Array& b) {
  return std::ranges::equal(a.values, b.values,
                            [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// With the first example last.
Tensor turned(const Tensor& tensor) {
  Tensor result = Tensor::allocate(tensor.dtype, tensor.shape);
  const std::byte* const first = tensor.data.get();
  const Index bytes = element_count(tensor.shape) * size_of(tensor.dtype);
  std::rotate_copy(first, first + bytes / tensor.shape[0], first + bytes, result.data.get());
  return result;
}

}  // namespace

std::set<std::string>& Trial::kinds() {
  static std::set<std::string> seen;
  return seen;
}

Tensor Trial::draw(DType dtype, const Shape& shape, double low, double high) {
  Array array{shape, std::vector<double>(element_count(shape))};
  for (double& value : array.values) value = low + (high - low) * std::ldexp(random_(), -32);
  return to_tensor(array, dtype);
}

Value Trial::input(Shape shape, double low, double high, DType dtype) {
  shape.insert(shape.begin(), 1);
  ranges_.emplace_back(low, high);
  return builder.input(formatted("x{}", ranges_.size()), shape, dtype);
}

Value Trial::weight(const Shape& shape, Index fan_in) {
  const double bound = 2 / std::sqrt(static_cast<double>(fan_in));
  weights_.push_back(draw(stored, shape, -bound, bound));
  return builder.parameter(formatted("w{}", weights_.size()), shape, {});
}

void Trial::check(Value result, Index batch) {
  builder.output("y", result);
  std::vector<Tensor> tensors;
  std::vector<Array> arrays;
  std::vector<const void*> inputs;
  for (size_t port = 0; port < ranges_.size(); ++port) {
    Type type = program.type(program.inputs[port].value);
    type.shape[0] = batch;
    tensors.push_back(draw(type.dtype, type.shape, ranges_[port].first, ranges_[port].second));
    inputs.push_back(tensors.back().data.get());
  }
  for (const auto& [index, value] : planted_) tensors[0].as<float>()[index] = static_cast<float>(value);
  for (const Tensor& tensor : tensors) {
    arrays.push_back(to_array(tensor));  // NOLINT(performance-inefficient-vector-operation)
  }
  std::vector<Tensor> turned_tensors;
  std::vector<const void*> turned_inputs;
  for (const Tensor& tensor : tensors) {
    turned_tensors.push_back(turned(tensor));
    turned_inputs.push_back(turned_tensors.back().data.get());
  }
  const WeightLoader weights = [&](int index) { return weights_[index]; };
  const Array want = evaluate(program, weights, arrays)[0];

  for (const std::string_view isa : available_isas()) {
    const Engine engine(program, weights, batch, isa, &overrides);
    const Tensor alone = Tensor::allocate(result.dtype(), want.shape);
    const Tensor together = Tensor::allocate(result.dtype(), want.shape);
    std::string steps;
    for (const StepTime& step : Runner(engine, 1).profile(inputs, std::array<void*, 1>{alone.data.get()}, batch)) {
      kinds().insert(step.kind);
      steps += step.kind + "; ";
    }
    CAPTURE(isa, engine.tile(), batch, steps);
    const std::string wrong = difference(to_array(alone), want, tolerance);
    CAPTURE(wrong);
    REQUIRE(wrong.empty());
    Runner(engine, 3).run(inputs, std::array<void*, 1>{together.data.get()}, batch);
    REQUIRE(std::memcmp(alone.data.get(), together.data.get(), want.values.size() * size_of(result.dtype())) == 0);

    if (batch == 1 || want.shape[0] != batch) continue;
    Runner(engine, 1).run(turned_inputs, std::array<void*, 1>{together.data.get()}, batch);
    REQUIRE(is_same(to_array(turned(alone)), to_array(together)));
  }
}

}  // namespace netc::test
