#include "io/weights/binding.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "io/bytes.h"
#include "io/origin.h"
#include "io/weights/companions.h"
#include "io/weights/rule_advice.h"

namespace netc {
namespace {

/// The keys that one weight may have, in the order of Style.
using Spellings = std::array<std::string, 3>;
enum Style : std::uint8_t { ByName, ByIndex, Hndl };

Spellings spellings(std::string_view node, int index, std::string_view path) {
  return {formatted("{}.{}", node, path), formatted("{}.{}", index, path), formatted("nodes.n_{}.{}", node, path)};
}

Spellings spellings(const Program& program, const WeightDecl& weight) {
  return spellings(program.nodes[weight.node], weight.node, weight.path);
}

/// Which of a weight's spellings ends `key`. The longest wins, since "fc.weight" ends "nodes.n_fc.weight" too.
Style style_of(std::string_view key, const Spellings& names) {
  if (key.ends_with(names[Hndl])) return Hndl;
  return key.ends_with(names[ByName]) ? ByName : ByIndex;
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

struct Bound {
  Shape shape;
  DType dtype;
  int owner;                         ///< The weight that this one is tied to, or itself.
  std::vector<StoredTensor> copies;  ///< Of an owner: what the file has for it, and for those tied to it.

  [[nodiscard]] Tensor load(const std::string& path) const {
    if (copies.empty()) {  // An absent counter.
      Tensor zero = Tensor::allocate(dtype, shape);
      std::memset(zero.data.get(), 0, bytes_of(zero).size());
      return zero;
    }
    Tensor tensor = with_shape(copies[0].load(), shape);
    for (size_t index = 1; index < copies.size(); ++index) {
      const DType common = copies[index].dtype == tensor.dtype ? tensor.dtype : dtype;
      if (bytes_of(to_row_major(copies[index].load(), common)) != bytes_of(to_row_major(tensor, common))) {
        Origin{path, Code::Weights}.fail("the script ties `{}` to `{}`, but their values differ; remove the `tie`",
                                         printable(copies[index].key), printable(copies[0].key));
      }
    }
    return tensor;
  }
};

class Binder {
 public:
  Binder(const WeightsFile& file, const Program& program, const std::vector<bool>& elsewhere)
      : file_(file), program_(program), elsewhere_(elsewhere), used_(file.tensors.size()) {
    for (int index = 0; index < std::ssize(program.weights); ++index) {
      bound_.push_back({program.weights[index].shape, program.weights[index].dtype, program.stored_weight(index)});
    }
  }

  const Mismatch& match() {
    const KeyIndex keys(file_);
    for (size_t index = 0; index < bound_.size(); ++index) {
      const WeightDecl& weight = program_.weights[index];
      if (!is_ours(weight)) continue;
      const auto found = keys.find(program_.nodes[weight.node], weight.node, weight.path);
      if (found.size() > 1) {
        mismatch_.duplicates.push_back(
            formatted("{} and {} are the same weight", printable(found[0]->key), printable(found[1]->key)));
      }
      for (const StoredTensor* tensor : found) {
        claim(*tensor, weight);
        bound_[bound_[index].owner].copies.push_back(*tensor);
      }
    }
    list_missing();
    for (size_t position = 0; position < used_.size(); ++position) {
      if (!used_[position]) mismatch_.unused.push_back(&file_.tensors[position]);
    }
    return mismatch_;
  }

  /// After `match`.
  std::vector<Bound> take_bound() { return std::move(bound_); }

 private:
  [[nodiscard]] bool is_ours(const WeightDecl& weight) const {
    return weight.node >= std::ssize(elsewhere_) || !elsewhere_[weight.node];
  }

  void claim(const StoredTensor& tensor, const WeightDecl& weight) {
    const size_t position = &tensor - file_.tensors.data();
    if (used_[position]) mismatch_.duplicates.push_back(formatted("{} fits two nodes", printable(tensor.key)));
    used_[position] = true;
    if (!tensor.foreign_dtype.empty()) {
      mismatch_.foreign.push_back(&tensor);
    } else if (!same_but_for_leading_ones(tensor.shape, weight.shape)) {
      mismatch_.misshapen.push_back({&tensor, weight.shape});
    }
    if (!style_) style_ = style_of(tensor.key, spellings(program_, weight));
  }

  void list_missing() {
    for (size_t index = 0; index < bound_.size(); ++index) {
      const WeightDecl& weight = program_.weights[index];
      if (!bound_[index].copies.empty() || weight.alias_of >= 0 || !is_ours(weight)) continue;
      if (is_optional(weight)) continue;
      const Style usual = program_.nodes[weight.node] == formatted("n{}", weight.node) ? ByIndex : ByName;
      const std::string key = spellings(program_, weight)[style_.value_or(usual)];
      mismatch_.missing.push_back({static_cast<int>(index), key, weight.shape});
    }
  }

  const WeightsFile& file_;
  const Program& program_;
  const std::vector<bool>& elsewhere_;
  std::vector<Bound> bound_;
  std::vector<bool> used_;      ///< For each of the file's tensors.
  std::optional<Style> style_;  ///< Of the first key that was bound. Missing keys are named in it.
  Mismatch mismatch_;
};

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

std::string canonical_key(const Program& program, const WeightDecl& weight) { return spellings(program, weight)[Hndl]; }

bool is_optional(const WeightDecl& weight) { return weight.path.ends_with("num_batches_tracked"); }

Mismatch mismatch_of(const WeightsFile& weights, const Program& program) {
  const std::vector<bool> nowhere;
  return Binder(weights, program, nowhere).match();
}

WeightLoader bind_weights(const WeightsFile& weights, const Program& program, const std::vector<bool>& elsewhere) {
  Binder binder(weights, program, elsewhere);
  if (const Mismatch& mismatch = binder.match(); !mismatch.empty()) {
    std::vector<Diagnostic> diagnostics = explain_companions(weights, mismatch.unused);
    // Beside a published checkpoint, these keys may not be the ones that the user's rules would meet.
    const bool rules_may_help = diagnostics.empty() && elsewhere.empty();
    const Remedies remedies = rules_may_help ? advise_on_rules(weights, program, mismatch) : Remedies{};
    for (Diagnostic& each : mismatch.report(weights.path, remedies)) diagnostics.push_back(std::move(each));
    throw Failure(std::move(diagnostics));
  }
  const auto bound = std::make_shared<const std::vector<Bound>>(binder.take_bound());
  return [bound, path = weights.path](int index) { return (*bound)[(*bound)[index].owner].load(path); };
}

}  // namespace netc
