#include "io/weights/state_dict.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <unordered_set>

#include "io/bytes.h"

namespace netc {
namespace {

constexpr int kDeepest = 8;

struct StorageType {
  std::string_view name;
  DType dtype;
};
constexpr auto kStorageTypes = std::to_array<StorageType>({
    {"FloatStorage", DType::Float32},
    {"HalfStorage", DType::Float16},
    {"BFloat16Storage", DType::BFloat16},
    {"DoubleStorage", DType::Float64},
    {"LongStorage", DType::Int64},
    {"IntStorage", DType::Int32},
    {"ShortStorage", DType::Int16},
    {"CharStorage", DType::Int8},
    {"ByteStorage", DType::UInt8},
    {"BoolStorage", DType::Bool},
});

std::optional<DType> dtype_of(std::string_view type) {
  const auto* const known = std::ranges::find(kStorageTypes, type, &StorageType::name);
  return known != kStorageTypes.end() ? known->dtype : dtype_named(type);
}

/// How much a tensor suggests that its dictionary is a state dict, not a checkpoint's losses or random state.
int likeness(const StoredTensor& tensor) {
  const bool is_table = !tensor.shape.empty() && is_float(tensor.dtype);
  if (!is_table) return 1;
  const bool is_named_like_a_weight = tensor.key.find('.') != std::string::npos || is_one_of(tensor.key, "weight bias");
  return is_named_like_a_weight ? 3 : 2;
}

/// Sets the bytes that a tensor spans, given its first element's place in the storage. False if they overflow.
bool locate(PickledTensor& found, Index first) {
  const Shape& shape = found.tensor.shape;
  Index last = first;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) found.strides[axis] = 0;  // It may be anything.
    Index reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, found.strides[axis], &reach)) return false;
    if (__builtin_add_overflow(last, reach, &last)) return false;
  }
  const Index size = size_of(found.tensor.dtype);
  if (last >= std::numeric_limits<Index>::max() / size) return false;
  found.begin = first * size;
  found.end = (last + 1) * size;
  return true;
}

class Finder {
 public:
  Finder(const Pickle& pickle, const Origin& origin)
      : pickle_(pickle), origin_(origin), visited_(pickle.values.size()) {}

  std::vector<PickledTensor> find() {
    search(pickle_.root, "", 0);
    if (candidates_.empty()) explain_absence();
    const int best = std::ranges::max_element(candidates_, {}, &Candidate::likeness)->likeness;
    std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.likeness < best; });
    std::vector<PickledTensor> tensors = rival_modules();
    const bool has_choice = candidates_.size() + tensors.size() > 1;
    for (Candidate& candidate : candidates_) {
      for (PickledTensor& found : candidate.tensors) {
        if (has_choice) found.tensor.key.insert(0, candidate.path);
        tensors.push_back(std::move(found));
      }
    }
    return tensors;
  }

 private:
  struct Candidate {
    std::string path;
    std::vector<PickledTensor> tensors;
    int likeness = 0;
  };
  struct Module {
    std::string path;
    int index;
  };

  void search(int index, const std::string& path, int depth) {
    const PickleValue& container = pickle_[index];
    if (visited_[index] || depth > kDeepest || !has_contents(index)) return;
    visited_[index] = true;
    if (container.kind == PickleValue::Sequence) {
      for (size_t item = 0; item < container.items.size(); ++item) {
        if (has_contents(container.items[item])) {
          search(container.items[item], formatted("{}{}.", path, item), depth + 1);
        }
      }
    } else if (entry(container.state, "_parameters") != 0) {
      modules_.push_back({path, index});
    } else {
      search_dictionary(index, path, depth);
      search(container.state, path, depth + 1);
    }
  }

  [[nodiscard]] bool has_contents(int index) const {
    return !pickle_[index].items.empty() || pickle_[index].state != 0;
  }

  /// An Other, if the dictionary lacks that key.
  [[nodiscard]] int entry(int dictionary, std::string_view key) const {
    const std::vector<int>& items = pickle_[dictionary].items;
    for (size_t item = 0; item + 1 < items.size(); item += 2) {
      if (pickle_[items[item]].text == key) return items[item + 1];
    }
    return 0;
  }

  /// An optimizer keeps `param_groups`, and a `state` that has a dictionary for each parameter. A checkpoint may hold
  /// these two beside its state dict.
  [[nodiscard]] bool is_optimizer_entry(std::string_view key, int value) const {
    return key == "param_groups" || (key == "state" && !read_tensor(item(value, 1), key));
  }

  void search_dictionary(int index, const std::string& path, int depth) {
    const std::vector<int>& items = pickle_[index].items;
    const bool has_optimizer = entry(index, "param_groups") != 0;
    Candidate candidate{path};
    for (size_t item = 0; item + 1 < items.size(); item += 2) {
      const PickleValue& key = pickle_[items[item]];
      const int value = items[item + 1];
      if (key.kind == PickleValue::Integer) search(value, formatted("{}{}.", path, key.integer), depth + 1);
      if (key.kind != PickleValue::Text || key.text.size() > kMaxKeyLength) continue;
      if (has_optimizer && is_optimizer_entry(key.text, value)) continue;
      if (auto found = read_tensor(value, key.text)) {
        if (++count_ > kMaxStoredTensors) origin_.fail("it holds more than {} tensors", kMaxStoredTensors);
        candidate.likeness = std::max(candidate.likeness, likeness(found->tensor));
        candidate.tensors.push_back(std::move(*found));
      } else {
        search(value, formatted("{}{}.", path, key.text), depth + 1);
      }
    }
    if (!candidate.tensors.empty()) candidates_.push_back(std::move(candidate));
  }

  /// A whole nn.Module cannot be loaded, but may be the model that the user means. So each that has parameters of its
  /// own is listed as one unreadable tensor, which a rule must drop. A loss function has none.
  std::vector<PickledTensor> rival_modules() {
    if (modules_.empty()) return {};
    std::unordered_set<std::string_view> storages;
    for (const Candidate& candidate : candidates_) {
      for (const PickledTensor& found : candidate.tensors) storages.insert(found.storage);
    }
    std::vector<PickledTensor> rivals;
    std::vector<bool> seen(pickle_.values.size());
    for (const Module& module : modules_) {
      if (!has_parameter_outside(module.index, storages, seen)) continue;
      const std::string key = module.path.substr(0, module.path.size() - 1);
      rivals.push_back({{.key = key, .foreign_dtype = whole_object(module.index)}});
    }
    return rivals;
  }

  bool has_parameter_outside(int module, const std::unordered_set<std::string_view>& storages,
                             std::vector<bool>& seen) const {
    for (std::vector<int> pending{module}; !pending.empty();) {
      const int state = pickle_[pending.back()].state;
      pending.pop_back();
      if (seen[state]) continue;
      seen[state] = true;
      for (const int value : pickle_[entry(state, "_parameters")].items) {
        const auto parameter = read_tensor(value, "a parameter");
        if (parameter && !storages.contains(parameter->storage)) return true;
      }
      const std::vector<int>& children = pickle_[entry(state, "_modules")].items;
      pending.insert(pending.end(), children.begin(), children.end());
    }
    return false;
  }

  [[nodiscard]] std::string whole_object(int index) const {
    const PickleValue& type = pickle_[pickle_[index].callee];
    return formatted("a whole {}.{}, which only Python can rebuild", printable(type.module), printable(type.text));
  }

  /// An Other, if there is none at `position`.
  [[nodiscard]] int item(int sequence, size_t position) const {
    const std::vector<int>& items = pickle_[sequence].items;
    return position < items.size() ? items[position] : 0;
  }

  [[nodiscard]] std::optional<PickledTensor> read_tensor(int index, std::string_view key) const {
    int function = pickle_[index].callee;
    int arguments = pickle_[index].arguments;
    for (int depth = 0; depth < kDeepest; ++depth) {
      const std::string_view name = pickle_[function].text;
      if (!pickle_[function].module.starts_with("torch") || !name.starts_with("_rebuild_")) break;
      if (name.starts_with("_rebuild_parameter")) {  // (tensor, ...)
        function = pickle_[item(arguments, 0)].callee;
        arguments = pickle_[item(arguments, 0)].arguments;
      } else if (name == "_rebuild_from_type_v2") {  // (function, subclass, arguments, ...)
        function = item(arguments, 0);
        arguments = item(arguments, 2);
      } else if (name.starts_with("_rebuild_tensor")) {
        return read_dense(arguments, name.ends_with("_v3"), key);
      } else {  // Sparse, quantised, nested or without data.
        return PickledTensor{{.key = std::string(key), .foreign_dtype = "the result of " + printable(name)}};
      }
    }
    return std::nullopt;
  }

  // (storage, offset, shape, strides, requires_grad, hooks, [dtype], [flags])
  // storage: ("storage", type, key, device, size)
  [[nodiscard]] PickledTensor read_dense(int arguments, bool names_dtype, std::string_view key) const {
    const auto require = [&](bool holds) {
      if (!holds) origin_.fail("the description of `{}` is damaged", printable(key));
    };
    const auto count = [&](int value) {
      require(pickle_[value].kind == PickleValue::Integer && pickle_[value].integer >= 0);
      return pickle_[value].integer;
    };
    const auto counts = [&](int sequence) {
      require(pickle_[sequence].kind == PickleValue::Sequence && pickle_[sequence].items.size() <= kMaxStoredRank);
      Shape values;
      for (const int value : pickle_[sequence].items) values.push_back(count(value));
      return values;
    };
    const PickleValue& reference = pickle_[item(arguments, 0)];
    const std::string_view storage = pickle_[item(reference.arguments, 2)].text;
    require(reference.kind == PickleValue::Persistent && storage.size() <= kMaxKeyLength);
    // Read first: GCC 12 destroys a nested aggregate twice if a later initialiser throws.
    const Shape shape = counts(item(arguments, 2));
    const Strides strides = counts(item(arguments, 3));
    PickledTensor found{{std::string(key), shape}, std::string(storage), strides};
    StoredTensor& tensor = found.tensor;
    require(found.strides.size() == tensor.shape.size() && claimed_byte_size(tensor.shape, DType::Float64));

    const std::string_view type = pickle_[names_dtype ? item(arguments, 6) : item(reference.arguments, 1)].text;
    const auto dtype = dtype_of(type);
    const bool lazily_negated = !pickle_[item(arguments, names_dtype ? 7 : 6)].items.empty();
    if (!dtype || lazily_negated) {
      require(!type.empty());
      tensor.foreign_dtype = dtype ? "a negated view" : printable(type);
      return found;
    }
    tensor.dtype = *dtype;
    if (element_count(tensor.shape) > 0) require(locate(found, count(item(arguments, 1))));
    return found;
  }

  [[noreturn]] void explain_absence() const {
    std::string contents = "no state dict";
    const PickleValue& type = pickle_[pickle_[pickle_.root].callee];
    if (read_tensor(pickle_.root, "the tensor")) {
      contents = "one bare tensor";
    } else if (type.kind == PickleValue::Global && type.text != "OrderedDict") {
      contents = whole_object(pickle_.root);
    } else if (!modules_.empty()) {
      contents = whole_object(modules_.front().index);
    }
    origin_.fail("it holds {}; write it with `torch.save(model.state_dict(), path)`", contents);
  }

  const Pickle& pickle_;
  const Origin& origin_;
  std::vector<bool> visited_;
  std::vector<Candidate> candidates_;
  std::vector<Module> modules_;
  size_t count_ = 0;
};

}  // namespace

std::vector<PickledTensor> find_state_dict(const Pickle& pickle, const Origin& origin) {
  return Finder(pickle, origin).find();
}

std::unordered_map<std::string_view, DType> storage_dtypes(const Pickle& pickle) {
  std::unordered_map<std::string_view, DType> dtypes;
  for (const PickleValue& value : pickle.values) {
    // A sixth item other than None makes the storage a part of another, as before PyTorch 0.4.
    const std::vector<int>& reference = pickle[value.arguments].items;
    if (value.kind != PickleValue::Persistent || reference.size() != 6) continue;
    if (pickle[reference[5]].kind != PickleValue::Other) return {};
    if (const auto dtype = dtype_of(pickle[reference[1]].text)) dtypes.emplace(pickle[reference[2]].text, *dtype);
  }
  return dtypes;
}

}  // namespace netc
