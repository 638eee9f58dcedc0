#include "pretrained/config.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/diagnostic.h"
#include "graph/argument.h"
#include "io/input_file.h"
#include "io/origin.h"

namespace netc::pretrained {
namespace {

using nlohmann::json;

bool is_size(const json& value) { return value.is_number_integer() && value >= 1 && value <= kMaxExtent; }

}  // namespace

Config::Config(std::string path) : path_(std::move(path)) {
  constexpr std::size_t kLongest = 100'000'000;
  std::string bytes;
  try {
    bytes = read_bytes(path_, kLongest);
  } catch (const Failure& failure) {
    fail(Code::Pretrained, "{}: {}", path_, failure.what());
  }
  if (bytes.size() > kLongest) fail(Code::Pretrained, "{} is too long for a config", path_);
  try {
    json_ = std::make_shared<json>(json::parse(bytes));
  } catch (const std::exception& error) {
    fail(Code::Pretrained, "{} is not JSON: {:.200}", path_, error.what());
  }
}

const json* Config::find(std::string_view field) const {
  const json::json_pointer pointer("/" + std::string(field));
  return json_->contains(pointer) && !json_->at(pointer).empty() ? &json_->at(pointer) : nullptr;
}

bool Config::has(std::string_view field) const { return find(field) != nullptr; }

std::string Config::first_of(std::initializer_list<std::string_view> fields) const {
  return std::string(
      *std::find_if(fields.begin(), fields.end() - 1, [&](std::string_view field) { return has(field); }));
}

std::vector<std::string> Config::fields_in(std::string_view field) const {
  const json* value = find(field);
  if (value == nullptr) return {};
  if (!value->is_object()) refuse(field, "is not an object");
  std::vector<std::string> fields;
  for (const auto& member : value->items()) {
    fields.push_back(std::string(field) + (json::json_pointer() / member.key()).to_string());
  }
  return fields;
}

Index Config::integer(std::string_view field, Index otherwise) const {
  const json* value = find(field);
  if (value == nullptr) return otherwise;
  if (!value->is_number_integer()) refuse(field, "is not a whole number");
  if (std::abs(value->get<double>()) > kMaxExtent) refuse(field, "is out of range");
  return value->get<Index>();
}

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

Shape Config::height_and_width(std::string_view field, Index otherwise) const {
  Shape both = sizes(field, {otherwise, otherwise});
  if (both.size() != 2) refuse(field, "is not a height and a width");
  return both;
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
  for (const std::string_view same : {"gelu", "gelu_tanh", "relu", "silu", "quick_gelu"}) {
    if (name == same) return same;
  }
  if (is_one_of(name, "gelu_new gelu_fast gelu_accurate gelu_pytorch_tanh gelu_python_tanh")) return "gelu_tanh";
  if (name == "gelu_python") return "gelu";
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
  const auto labels = json_->find("id2label");
  const bool listed = labels != json_->end() && !labels->is_null();
  return std::max<Index>(0, integer("num_labels", listed ? static_cast<Index>(labels->size()) : 2));
}

void Config::require(std::string_view field, std::string_view only) const {
  if (text(field, only) != only) refuse(field);
}

void Config::refuse_any(std::initializer_list<std::string_view> fields) const {
  for (const std::string_view field : fields) {
    if (has(field)) refuse(field);
  }
}

void Config::refuse(std::string_view field, std::string_view why) const {
  const json* value = find(field);
  const bool plain = value != nullptr && value->is_primitive();
  fail(Code::Pretrained, "{} has `{}`{:.100}, which {}", path_, printable(field), plain ? " = " + value->dump() : "",
       why);
}

}  // namespace netc::pretrained
