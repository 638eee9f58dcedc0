#include "io/weights/companions.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "io/origin.h"

namespace netc {
namespace {

/// "a.b.weight" has the module "a.b." and the leaf "weight".
std::string_view leaf_of(std::string_view key) { return key.substr(key.rfind('.') + 1); }
std::string_view module_of(std::string_view key) { return key.substr(0, key.rfind('.') + 1); }

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string with_suffix(std::string_view key, std::string_view old_suffix, std::string_view suffix) {
  key.remove_suffix(old_suffix.size());
  return formatted("{}{}", key, suffix);
}

bool is_8_bit(const StoredTensor& tensor) { return tensor.dtype == DType::Int8 || tensor.dtype == DType::UInt8; }

/// By the names that PyTorch, bitsandbytes, GPTQ, AWQ and compressed-tensors use.
bool is_named_like_a_scale(std::string_view key) {
  const std::string_view leaf = leaf_of(key);
  return contains(leaf, "scale") || contains(leaf, "zero_point") || is_one_of(leaf, "SCB absmax qzeros");
}

struct NormKeys {
  std::string direction;
  std::string weight;
};

/// If `key` is the length of a normalised weight: `M.weight_g`, or `M.parametrizations.weight.original0`.
std::optional<NormKeys> norm_keys(std::string_view key) {
  if (key.ends_with("_g") && contains(leaf_of(key), "weight")) {
    return NormKeys{with_suffix(key, "_g", "_v"), with_suffix(key, "_g", "")};
  }
  constexpr std::string_view kHolder = "parametrizations.";
  const size_t holder = key.ends_with(".original0") ? key.rfind(kHolder) : std::string_view::npos;
  if (holder == std::string_view::npos) return std::nullopt;
  return NormKeys{with_suffix(key, "0", "1"), with_suffix(key, ".original0", "").erase(holder, kHolder.size())};
}

/// PyTorch keeps one length for each index along one axis of the direction, or else one for the whole of it.
bool is_length_of(const StoredTensor& length, const StoredTensor& direction) {
  const auto is_readable = [](const StoredTensor& tensor) {
    return tensor.foreign_dtype.empty() && is_float(tensor.dtype);
  };
  if (!is_readable(length) || !is_readable(direction)) return false;
  if (length.shape.empty()) return true;
  if (length.shape.size() != direction.shape.size()) return false;
  int long_axes = 0;
  for (size_t axis = 0; axis < length.shape.size(); ++axis) {
    if (length.shape[axis] == 1) continue;
    if (length.shape[axis] != direction.shape[axis]) return false;
    ++long_axes;
  }
  return long_axes <= 1;
}

/// length * direction / norm(direction), with the norm taken over the axes that the length lacks.
Tensor normalised_weight(const Tensor& stored_length, const Tensor& stored_direction) {
  const Tensor length = to_row_major(stored_length, DType::Float64);
  const Tensor direction = to_row_major(stored_direction, DType::Float64);
  const Index count = element_count(direction.shape);
  const Index lengths = element_count(length.shape);
  // In memory, `run` elements in a row share a length, and the lengths take turns.
  Index run = count;
  for (size_t axis = 0; axis < length.shape.size(); ++axis) {
    if (length.shape[axis] > 1) run = row_major_strides(direction.shape)[axis];
  }

  const double* const values = direction.as<double>();
  std::vector<double> squares(lengths);
  for (Index start = 0; start < count; start += run) {
    double& sum = squares[start / run % lengths];
    for (Index at = start; at < start + run; ++at) sum += values[at] * values[at];
  }
  Tensor weight = Tensor::allocate(DType::Float32, direction.shape);
  for (Index start = 0; start < count; start += run) {
    const Index which = start / run % lengths;
    const double factor = length.as<double>()[which] / std::sqrt(squares[which]);
    for (Index at = start; at < start + run; ++at) weight.as<float>()[at] = static_cast<float>(values[at] * factor);
  }
  return weight;
}

/// Of the keys that end in one of the `suffixes`.
std::unordered_map<std::string, size_t> positions_of(const std::vector<StoredTensor>& tensors,
                                                     std::initializer_list<std::string_view> suffixes) {
  std::unordered_map<std::string, size_t> positions;
  for (size_t position = 0; position < tensors.size(); ++position) {
    const std::string& key = tensors[position].key;
    if (std::ranges::any_of(suffixes, [&](std::string_view suffix) { return key.ends_with(suffix); })) {
      positions.emplace(key, position);
    }
  }
  return positions;
}

void fold_weight_norms(std::vector<StoredTensor>& tensors) {
  auto directions = positions_of(tensors, {"_v", ".original1"});
  if (directions.empty()) return;
  std::vector<bool> folded(tensors.size());
  for (size_t position = 0; position < tensors.size(); ++position) {
    const StoredTensor& length = tensors[position];
    const auto keys = norm_keys(length.key);
    const auto found = keys ? directions.find(keys->direction) : directions.end();
    if (found == directions.end() || !is_length_of(length, tensors[found->second])) continue;
    StoredTensor& weight = tensors[found->second];
    weight.key = keys->weight;
    weight.dtype = DType::Float32;
    weight.load = [load_length = length.load, load_direction = weight.load] {
      return normalised_weight(load_length(), load_direction());
    };
    directions.erase(found);
    folded[position] = true;
  }
  std::vector<StoredTensor> kept;
  for (size_t position = 0; position < tensors.size(); ++position) {
    if (!folded[position]) kept.push_back(std::move(tensors[position]));
  }
  tensors = std::move(kept);
}

void mark_pruned(std::vector<StoredTensor>& tensors) {
  const auto masks = positions_of(tensors, {"_mask"});
  for (StoredTensor& tensor : tensors) {
    if (!tensor.key.ends_with("_orig")) continue;
    const std::string mask = with_suffix(tensor.key, "_orig", "_mask");
    if (masks.contains(mask)) tensor.foreign_dtype = formatted("values that need their pruning mask, {}", mask);
  }
}

void mark_quantised(std::vector<StoredTensor>& tensors) {
  if (std::ranges::none_of(tensors, is_8_bit)) return;
  std::unordered_map<std::string_view, std::string_view> scales;  // By module.
  for (const StoredTensor& tensor : tensors) {
    if (is_named_like_a_scale(tensor.key)) scales.emplace(module_of(tensor.key), tensor.key);
  }
  for (StoredTensor& tensor : tensors) {
    const auto scale = scales.find(module_of(tensor.key));
    if (scale == scales.end() || !is_8_bit(tensor)) continue;
    tensor.foreign_dtype = formatted("quantised {} that needs its scale, {}", name_of(tensor.dtype), scale->second);
  }
}

}  // namespace

void join_companions(WeightsFile& weights) {
  fold_weight_norms(weights.tensors);
  mark_pruned(weights.tensors);
  mark_quantised(weights.tensors);
}

std::vector<Diagnostic> explain_companions(const WeightsFile& weights, std::span<const StoredTensor* const> unused) {
  const auto originals = positions_of(weights.tensors, {"_orig"});
  const auto has_original = [&](std::string_view key, std::string_view suffix) {
    return key.ends_with(suffix) && originals.contains(with_suffix(key, suffix, "_orig"));
  };
  const bool is_quantised = std::ranges::any_of(weights.tensors, [](const StoredTensor& tensor) {
    return is_8_bit(tensor) || !tensor.foreign_dtype.empty() || is_one_of(leaf_of(tensor.key), "qweight zero_point");
  });

  std::vector<Diagnostic> diagnostics;
  const auto explain = [&](std::string_view what, std::string_view remedy, const auto& is_one) {
    const auto found = std::ranges::find_if(unused, [&](const StoredTensor* tensor) { return is_one(tensor->key); });
    if (found == unused.end()) return;
    diagnostics.push_back({Code::Weights, formatted("{} is {}", printable((*found)->key), what), weights.path});
    diagnostics.back().help(std::string(remedy));
  };
  explain("the scale of a quantised weight, which netc cannot read", "save the model's floating-point weights",
          [&](std::string_view key) {
            return is_quantised ? is_named_like_a_scale(key) : leaf_of(key).starts_with("weight_scale");
          });
  explain("a pruning mask", "apply it with torch.nn.utils.prune.remove, and save the state dict again",
          [&](std::string_view key) { return has_original(key, "_mask"); });
  explain("part of an adapter, which changes the weights that it belongs to",
          "merge it, as PEFT's merge_and_unload does, and save the state dict again",
          [](std::string_view key) { return contains(key, "lora_") || contains(key, "ia3_l"); });
  explain("a vector of spectral normalisation",
          "apply it with torch.nn.utils.remove_spectral_norm, and save the state dict again",
          [&](std::string_view key) { return has_original(key, "_u"); });
  explain("a vector of spectral normalisation", "give that layer `spectral_norm=True`",
          [](std::string_view key) { return contains(key, "parametrizations.") && key.ends_with("._u"); });
  return diagnostics;
}

}  // namespace netc
