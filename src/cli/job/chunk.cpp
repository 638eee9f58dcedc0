#include "cli/job/chunk.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "base/system.h"
#include "io/bytes.h"

namespace netc {
namespace {

constexpr Index kChunkBytes = Index{1} << 18;  // For each thread: what is read stays in cache until it is written.
constexpr Index kMostChunkBytes = Index{1} << 25;

Index bytes_per_example(const Network& network) {
  Index bytes = 0;
  for (const auto* ports : {&network.inputs(), &network.outputs()}) {
    for (const PortInfo& port : *ports) {
      bytes = checked_add(bytes, byte_size(port.shape, *dtype_named(port.dtype)));
    }
  }
  return bytes;
}

std::vector<Tensor> allocate(const std::vector<PortInfo>& ports, Index examples) {
  std::vector<Tensor> buffers;
  for (const PortInfo& port : ports) {
    Shape shape = port.shape;
    shape[0] *= examples;
    buffers.push_back(Tensor::allocate(*dtype_named(port.dtype), shape));
  }
  return buffers;
}

template <class View>
std::vector<View> first_examples(std::vector<Tensor>& buffers, const std::vector<PortInfo>& ports, Index examples) {
  std::vector<View> views;
  for (size_t port = 0; port < ports.size(); ++port) {
    Tensor& buffer = buffers[port];
    buffer.shape[0] = ports[port].shape[0] * examples;
    views.emplace_back(buffer.data.get(), element_count(buffer.shape), size_of(buffer.dtype), is_float(buffer.dtype));
  }
  return views;
}

}  // namespace

Chunk::Chunk(const Network& network, Index examples) : network_(network) {
  if (const Index bytes = checked_multiply(bytes_per_example(network), examples);
      bytes > kMostChunkBytes && bytes > usable_memory()) {
    fail(Code::Resource,
         "the inputs and outputs of {} examples must be in memory at once, but their {} bytes do not fit", examples,
         bytes);
  }
  inputs_ = allocate(network.inputs(), examples);
  outputs_ = allocate(network.outputs(), examples);
  shrink(examples);
}

void Chunk::shrink(Index examples) {
  examples_ = examples;
  input_views_ = first_examples<InputView>(inputs_, network_.inputs(), examples);
  output_views_ = first_examples<OutputView>(outputs_, network_.outputs(), examples);
}

Index examples_per_chunk(const Network& network, const Session& session, Index examples) {
  // An output of k * B rows holds each example in k places, so it cannot be written piece by piece.
  const auto stacks_batches = [](const PortInfo& port) { return port.shape[0] > 1; };
  if (network.mixes_samples() || std::ranges::any_of(network.outputs(), stacks_batches)) return examples;
  const Index bytes = bytes_per_example(network);
  const Index tile = session.tile();
  const Index wanted = round_up(ceil_div(kChunkBytes, bytes), tile) * session.threads();
  const Index room = std::max<Index>(kMostChunkBytes / bytes, 1);
  return std::min({examples, wanted, room < tile ? room : room / tile * tile});
}

}  // namespace netc
