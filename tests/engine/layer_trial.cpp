#include "engine/layer_trial.h"

#include <cmath>
#include <numbers>

#include "base/text.h"
#include "kernels/dispatch.h"
#include "program/builder.h"
#include "program/evaluator.h"

namespace netc::test {
namespace {

WeightLoader loader_of(const Array& weight) {
  return [tensor = to_tensor(weight, DType::Float32)](int) { return Tensor(tensor); };
}

}  // namespace

Shape LayerSpec::weight_shape() const {
  Shape shape{outputs, input[1]};
  shape.resize(input.size(), kernel);
  return shape;
}

Program LayerSpec::program() const {
  Program program;
  Builder b(program, DType::Float32);
  b.begin_node("layer");
  Shape example = input;
  example[0] = 1;
  const Value x = b.input("x", example, DType::Float32);
  const Value weight = b.parameter("weight", weight_shape(), {});
  if (axes() == 0) {
    b.output("y", b.matmul(x, b.transpose(weight)));
    return program;
  }
  const Index reach = dilation * (kernel - 1);
  const Index padding = causal ? (transposed ? 0 : reach) : reach / 2;
  const auto along_each = [&](Index value, Index neutral) { return prim::Pair{axes() == 2 ? value : neutral, value}; };
  const prim::Conv conv{along_each(stride, 1), along_each(padding, 0), along_each(dilation, 1), 1, transposed};
  Shape size(input.begin() + 2, input.end());
  for (Index& extent : size) extent = transposed ? extent * stride : ceil_div(extent, stride);
  b.output("y", b.conv(conv, x, transposed ? b.transpose(weight, 0, 1) : weight, size));
  return program;
}

std::vector<Way> ways_to_run(const LayerSpec& layer) {
  using namespace engine;
  std::vector<std::pair<std::string, Method>> methods{{"direct", method::Direct{}},
                                                      {"inner product", method::InnerProduct{}}};
  for (Index size = 4; size <= 8; ++size) {
    methods.emplace_back(formatted("winograd 1x{}", size), method::Winograd{size});
    methods.emplace_back(formatted("winograd {0}x{0}", size), method::Winograd{size, true});
  }
  const Program program = layer.program();
  const std::vector<Group> groups = fuse(program);
  std::vector<Way> ways;
  for (const kernels::Kernels* kernels : kernels::available()) {
    for (const ImageAxis lanes : {kChannels, kBatch, kWidth}) {
      for (const auto& [name, method] : methods) {
        const Overrides overrides{lanes, method};
        const Machine machine = machine_for(*kernels);
        const Index tile = choose_tile(program, groups, layer.input[0], machine, overrides);
        const LayerChoice choice = choose(program, groups, tile, machine, overrides).layers[0];
        // A set with the inner product differs from its plain one in nothing else.
        const bool is_new = kernels->inner_product == nullptr || std::holds_alternative<method::InnerProduct>(method);
        if (!is_new || choice.lanes != lanes || choice.methods[0] != method) continue;
        ways.push_back(
            {kernels->name, overrides, formatted("{}, {}, axis {} in lanes", kernels->name, name, int{lanes})});
      }
    }
  }
  return ways;
}

LayerRun::LayerRun(const LayerSpec& layer, const Array& weight, const Way& way)
    : program_(layer.program()), engine_(program_, loader_of(weight), layer.input[0], way.isa, &way.overrides) {}

Array LayerRun::operator()(const Array& x) const {
  Shape shape = program_.type(program_.outputs[0].value).shape;
  shape[0] = x.shape[0];
  const Tensor in = to_tensor(x, DType::Float32);
  const Tensor out = Tensor::allocate(DType::Float32, shape);
  Runner(engine_, 1).run(std::array<const void*, 1>{in.data.get()}, std::array<void*, 1>{out.data.get()}, shape[0]);
  return to_array(out);
}

Array exact_sums(const LayerSpec& layer, const Array& weight, const Array& x) {
  return evaluate(layer.program(), loader_of(weight), std::array{x})[0];
}

Array noise(const Shape& shape, std::mt19937& random) {
  // By Box and Muller, since the standard library's distributions differ between its implementations.
  const auto uniform = [&] { return std::ldexp(static_cast<double>(random()) + .5, -32); };
  Array array{shape, std::vector<double>(element_count(shape))};
  for (double& value : array.values) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    value = static_cast<float>(radius * std::cos(2 * std::numbers::pi * uniform()));
  }
  return array;
}

}  // namespace netc::test
