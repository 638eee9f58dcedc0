#include "io/weights/binding.h"

#include <algorithm>
#include <cstring>

#include "io/origin.h"
#include "io/output_file.h"
#include "io/weights/mismatch.h"

namespace netc {
namespace {

enum Style : std::uint8_t { ByName, ByIndex, Hndl };

Spellings spellings(std::string_view node, int index, std::string_view path) {
  return {formatted("{}.{}", node, path), formatted("{}.{}", index, path), formatted("nodes.n_{}.{}", node, path)};
}

/// The length of the prefix that DataParallel or torch.compile has put before `key`, or 0.
size_t wrapper_length(std::string_view key) {
  for (const std::string_view wrapper : {"module.", "_orig_mod."}) {
    if (key.starts_with(wrapper)) return wrapper.size();
  }
  return 0;
}

/// `shape` differs from the tensor's at most in leading axes of size 1.
Tensor with_shape(Tensor tensor, const Shape& shape) {
  if (tensor.shape == shape) return tensor;
  Strides strides = row_major_strides(shape);
  std::copy_n(tensor.strides.rbegin(), std::min(strides.size(), tensor.strides.size()), strides.rbegin());
  return {tensor.dtype, shape, std::move(strides), std::move(tensor.data)};
}

/// A weight, and the tensors that the file has for it and for those tied to it.
struct Bound {
  WeightDecl weight;
  std::vector<StoredTensor> copies;

  [[nodiscard]] Tensor load(const std::string& path) const {
    if (copies.empty()) {  // An absent counter.
      Tensor zero = Tensor::allocate(weight.dtype, weight.shape);
      std::memset(zero.data.get(), 0, bytes_of(zero).size());
      return zero;
    }
    Tensor tensor = with_shape(copies[0].load(), weight.shape);
    for (size_t index = 1; index < copies.size(); ++index) {
      const DType common = copies[index].dtype == tensor.dtype ? tensor.dtype : weight.dtype;
      if (bytes_of(to_row_major(copies[index].load(), common)) != bytes_of(to_row_major(tensor, common))) {
        Origin{path, Code::Weights}.fail(
            "the script ties `{}` to `{}`, but their values differ; --ignore one, or untie them",
            printable(copies[index].key), printable(copies[0].key));
      }
    }
    return tensor;
  }
};

int owner_of(const Program& program, int index) {
  while (program.weights[index].alias_of >= 0) index = program.weights[index].alias_of;
  return index;
}

}  // namespace

KeyIndex::KeyIndex(const WeightsFile& weights) {
  for (const StoredTensor& tensor : weights.tensors) {
    // Under each number of prefixes taken off, since a node may itself be named "module".
    for (std::string_view key = tensor.key;; key.remove_prefix(wrapper_length(key))) {
      by_key_.emplace(key, &tensor);
      if (wrapper_length(key) == 0) break;
    }
  }
}

std::vector<const StoredTensor*> KeyIndex::find(std::string_view node, int index, std::string_view path) const {
  std::vector<const StoredTensor*> found;
  for (const std::string& key : spellings(node, index, path)) {
    for (auto [match, end] = by_key_.equal_range(key); match != end; ++match) found.push_back(match->second);
  }
  std::ranges::sort(found);  // Into the file's order.
  return found;
}

std::optional<Shape> KeyIndex::stored_shape(std::string_view node, int index, std::string_view path,
                                            size_t rank) const {
  const auto found = find(node, index, path);
  if (found.empty()) return std::nullopt;
  const Shape& stored = found[0]->shape;
  Shape shape(rank, 1);
  std::copy_n(stored.rbegin(), std::min(rank, stored.size()), shape.rbegin());
  return same_but_for_leading_ones(shape, stored) ? std::optional(shape) : std::nullopt;
}

std::string canonical_key(const Program& program, const WeightDecl& weight) {
  return spellings(program.nodes[weight.node], weight.node, weight.path)[Hndl];
}

WeightLoader bind_weights(const WeightsFile& weights, const Program& program, const std::vector<bool>& elsewhere) {
  const KeyIndex keys(weights);
  const auto is_ours = [&](const WeightDecl& weight) {
    return weight.node >= std::ssize(elsewhere) || !elsewhere[weight.node];
  };
  const auto bound = std::make_shared<std::vector<Bound>>(program.weights.size());
  std::vector<bool> used(weights.tensors.size());
  std::optional<Style> style;
  Mismatch mismatch;

  for (int index = 0; index < std::ssize(program.weights); ++index) {
    const WeightDecl& weight = program.weights[index];
    (*bound)[index].weight = weight;
    if (!is_ours(weight)) continue;
    const auto found = keys.find(program.nodes[weight.node], weight.node, weight.path);
    if (found.size() > 1) {
      mismatch.duplicates.push_back(
          formatted("{} and {} are the same weight", printable(found[0]->key), printable(found[1]->key)));
    }
    for (const StoredTensor* tensor : found) {
      const size_t position = tensor - weights.tensors.data();
      if (used[position]) mismatch.duplicates.push_back(formatted("{} fits two nodes", printable(tensor->key)));
      used[position] = true;
      if (!tensor->foreign_dtype.empty()) {
        mismatch.foreign.push_back(tensor);
      } else if (!same_but_for_leading_ones(tensor->shape, weight.shape)) {
        mismatch.misshapen.push_back({tensor, weight.shape});
      }
      (*bound)[owner_of(program, index)].copies.push_back(*tensor);
      if (style) continue;
      const Spellings names = spellings(program.nodes[weight.node], weight.node, weight.path);
      for (const Style candidate : {ByName, ByIndex, Hndl}) {
        if (tensor->key.ends_with(names[candidate])) style = candidate;
        if (tensor->key == names[candidate]) break;
      }
    }
  }

  for (const auto& [weight, copies] : *bound) {
    // Nothing reads a batch norm's counter, and files from before PyTorch had one load there too.
    if (!copies.empty() || weight.alias_of >= 0 || !is_ours(weight) || weight.path.ends_with("num_batches_tracked")) {
      continue;
    }
    const std::string& node = program.nodes[weight.node];
    const Style usual = node == formatted("n{}", weight.node) ? ByIndex : ByName;
    mismatch.missing.push_back({spellings(node, weight.node, weight.path), style.value_or(usual), weight.shape});
  }
  for (size_t position = 0; position < used.size(); ++position) {
    if (!used[position]) mismatch.unused.push_back(&weights.tensors[position]);
  }
  if (auto diagnostics = mismatch.report(weights.path); !diagnostics.empty()) throw Failure(std::move(diagnostics));

  return [bound, path = weights.path](int index) {
    while ((*bound)[index].weight.alias_of >= 0) index = (*bound)[index].weight.alias_of;
    return (*bound)[index].load(path);
  };
}

}  // namespace netc
