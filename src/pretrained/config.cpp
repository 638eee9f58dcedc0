#include "pretrained/config.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/diagnostic.h"
#include "graph/argument.h"

namespace netc::pretrained {
namespace {

using nlohmann::json;

bool is_size(const json& value) { return value.is_number_integer() && value >= 1 && value <= kMaxExtent; }

}  // namespace

Config::Config(std::string path) : path_(std::move(path)) {
  std::ifstream file(path_);
  if (!file) fail(Code::Pretrained, "cannot read {}", path_);
  try {
    json_ = std::make_shared<json>(json::parse(file));
  } catch (const std::exception& error) {
    fail(Code::Pretrained, "{} is not JSON: {:.200}", path_, error.what());
  }
}

const json* Config::find(std::string_view field) const {
  const json::json_pointer pointer("/" + std::string(field));
  return json_->contains(pointer) && !json_->at(pointer).empty() ? &json_->at(pointer) : nullptr;
}

bool Config::has(std::string_view field) const { return find(field) != nullptr; }

Index Config::size(std::string_view field, Index otherwise) const {
  const json* value = find(field);
  if (value != nullptr && !is_size(*value)) refuse(field, "is not a size");
  return value == nullptr ? otherwise : value->get<Index>();
}

Shape Config::sizes(std::string_view field, Shape otherwise) const {
  const json* value = find(field);
  if (value == nullptr || !value->is_array()) {
    for (Index& extent : otherwise) extent = size(field, extent);
    return otherwise;
  }
  if (!std::all_of(value->begin(), value->end(), is_size)) refuse(field, "is not a list of sizes");
  return value->get<Shape>();
}

double Config::positive(std::string_view field, double otherwise) const {
  const json* value = find(field);
  if (value != nullptr && !(value->is_number() && *value > 0)) refuse(field, "is not a positive number");
  return value == nullptr ? otherwise : value->get<double>();
}

bool Config::flag(std::string_view field, bool otherwise) const {
  const json* value = find(field);
  if (value != nullptr && !value->is_boolean()) refuse(field, "is not true or false");
  return value == nullptr ? otherwise : value->get<bool>();
}

std::string Config::text(std::string_view field, std::string_view otherwise) const {
  const json* value = find(field);
  if (value != nullptr && !value->is_string()) refuse(field, "is not text");
  return value == nullptr ? std::string(otherwise) : value->get<std::string>();
}

std::string_view Config::activation(std::string_view field, std::string_view otherwise) const {
  const std::string name = text(field, otherwise);
  for (const std::string_view same : {"gelu", "relu", "silu", "quick_gelu"}) {
    if (name == same) return same;
  }
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return "gelu_tanh";
  if (name == "swish") return "silu";
  refuse(field);
}

Shape Config::depths(std::string_view field, Shape otherwise) const {
  constexpr Index kMaxLayers = 4096;
  Shape layers = sizes(field, std::move(otherwise));
  if (std::accumulate(layers.begin(), layers.end(), Index{0}) > kMaxLayers) {
    refuse(field, formatted("is more than {} layers", kMaxLayers));
  }
  return layers;
}

Index Config::depth(std::string_view field, Index otherwise) const {
  return depths(field, {size(field, otherwise)})[0];
}

Index Config::classes() const {
  return size("num_labels", has("id2label") ? static_cast<Index>(find("id2label")->size()) : 2);
}

void Config::require(std::string_view field, std::string_view only) const {
  if (text(field, only) != only) refuse(field);
}

void Config::refuse(std::string_view field, std::string_view why) const {
  const json* value = find(field);
  const bool plain = value != nullptr && value->is_primitive();
  fail(Code::Pretrained, "{} has `{}`{:.100}, which {}", path_, field, plain ? " = " + value->dump() : "", why);
}

}  // namespace netc::pretrained
