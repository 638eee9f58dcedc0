#pragma once

#include "engine/engine.h"
#include "program/array.h"

namespace netc {

/// For a program with one output and a symbolic batch.
inline Array run_on_engine(const Program& program, const WeightLoader& weights, const std::vector<Tensor>& inputs,
                           std::string_view isa = {}) {
  const Index batch = inputs[0].shape[0];
  Type type = program.type(program.outputs[0].value);
  type.shape[0] *= batch;
  const Tensor result = Tensor::allocate(type.dtype, type.shape);
  std::vector<const void*> sources(inputs.size());
  for (std::size_t port = 0; port < inputs.size(); ++port) sources[port] = inputs[port].data.get();
  const Engine engine(program, weights, batch, isa);
  Runner(engine, 1).run(sources, std::vector<void*>{result.data.get()}, batch);
  return to_array(result);
}

}  // namespace netc
