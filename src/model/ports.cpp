#include "model/ports.h"

#include <algorithm>

#include "model/port_layers.h"

namespace netc {
namespace {

/// Gives letters their sizes, and ports their shapes.
class ShapeSettler {
 public:
  ShapeSettler(std::span<const PortFlags> layers, const std::string& script_name) : script_name_(script_name) {
    for (const PortFlags& layer : layers) {
      for (const auto& [letter, size] : layer.sizes) sizes_[letter] = size;
    }
  }

  /// Data outranks `--size`, but two arrays must agree.
  void measure(const PortFlag& port, const ArrayReader& data) {
    const Shape& shape = data.shape();
    if (shape.size() < 2 || std::count(shape.begin() + 1, shape.end(), 0) > 0) {
      fail(Code::Data, "{} is {}, but an input is a batch axis and then at least one more, none of those empty",
           data.name(), to_string(shape));
    }
    if (port.shape.empty()) return;
    if (shape.size() != port.shape.size()) reject(port, data, "");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto [count, letter] = port.shape[axis];
      if (letter == 0 && count != shape[axis]) reject(port, data, "");
      if (letter == 0 || axis == 0) continue;
      const auto [first, is_new] = measured_.emplace(letter, &data);
      if (!is_new && sizes_[letter] != shape[axis]) {
        reject(port, data, formatted(", and {} makes {} {}", first->second->name(), letter, sizes_[letter]));
      }
      sizes_[letter] = shape[axis];
    }
  }

  [[nodiscard]] PortDecl declare(const PortFlag& port, const ArrayReader* data, Side side) const {
    PortDecl decl{port.name, {}, port.dtype, port.origin, port.span};
    if (data != nullptr) {
      decl.shape = data->shape();
      if (port.shape.empty()) decl.origin = "the header of " + data->name();
      if (port.shape.empty() || port.shape[0].letter != 0) decl.shape[0] = kSymbolicBatch;
      return decl;
    }
    for (const auto [count, letter] : port.shape) {
      if (letter == 0 || sizes_.contains(letter)) {
        decl.shape.push_back(letter == 0 ? count : sizes_.at(letter));
      } else if (decl.shape.empty() || side == Side::Output) {
        decl.shape.push_back(decl.shape.empty() ? kSymbolicBatch : kUnknown);
      } else {
        throw Failure(
            Diagnostic{Code::Ambiguous,
                       formatted("nothing settles {} in {}", letter, port.origin),
                       script_name_,
                       port.span,
                       {{formatted("give the input's data, or a size such as `--size {}=128`", letter), {}, true}}});
      }
    }
    return decl;
  }

 private:
  [[noreturn]] void reject(const PortFlag& port, const ArrayReader& data, std::string_view reason) const {
    throw Failure(Diagnostic{Code::Data,
                             formatted("{} is {}, but the input `{}` is declared by {}{}", data.name(),
                                       to_string(data.shape()), name_of(port, Side::Input), port.origin, reason),
                             port.span.line > 0 ? script_name_ : "", port.span});
  }

  const std::string& script_name_;
  std::map<char, Index> sizes_;
  std::map<char, const ArrayReader*> measured_;
};

/// A concrete batch on one input is what B means on every port, as when `bench -i 64,32` meets a contract.
void share_batch(Ports& ports) {
  std::vector<PortDecl>& inputs = ports.contract.inputs;
  const auto concrete =
      std::ranges::find_if(inputs, [](const PortDecl& port) { return !port.shape.empty() && port.shape[0] > 0; });
  std::string source;
  if (concrete != inputs.end()) {
    ports.rows = concrete->shape[0];
    source = concrete->origin;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!ports.data[i] || inputs[i].shape[0] != kSymbolicBatch) continue;
    const Index rows = ports.data[i]->shape()[0];
    if (ports.rows && rows != *ports.rows) {
      fail(Code::Data, "the inputs must share a batch, but {} has {} rows and {} has {}", source, *ports.rows,
           ports.data[i]->name(), rows);
    }
    ports.rows = rows;
    source = ports.data[i]->name();
  }
  if (concrete != inputs.end()) fix_batch(ports.contract, *ports.rows);
}

}  // namespace

void fix_batch(Contract& contract, Index rows) {
  for (auto* side : {&contract.inputs, &contract.outputs}) {
    for (PortDecl& port : *side) {
      if (!port.shape.empty() && port.shape[0] == kSymbolicBatch) port.shape[0] = rows;
    }
  }
}

Ports settle_ports(std::span<const PortFlags> layers, const std::string& script_name) {
  PortList inputs = merge_layers(layers, Side::Input);
  PortList outputs = merge_layers(layers, Side::Output);
  if (outputs.empty()) outputs.emplace_back();

  Ports ports;
  ports.destinations = destinations_of(outputs, layers.back().outputs);
  ports.data = open_inputs(inputs, layers.back().inputs);
  for (const PortFlags& layer : layers) ports.contract.dtype = layer.dtype.value_or(ports.contract.dtype);

  ShapeSettler settler(layers, script_name);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (ports.data[i]) settler.measure(inputs[i], *ports.data[i]);
    ports.batch_is_declared |= !inputs[i].shape.empty();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    ports.contract.inputs.push_back(settler.declare(inputs[i], ports.data[i].get(), Side::Input));
  }
  for (const PortFlag& port : outputs) ports.contract.outputs.push_back(settler.declare(port, nullptr, Side::Output));
  share_batch(ports);
  return ports;
}

}  // namespace netc
