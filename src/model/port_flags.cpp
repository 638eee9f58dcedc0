#include "model/port_flags.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/diagnostic.h"
#include "base/number.h"
#include "graph/graph.h"

namespace netc {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

bool is_name(std::string_view text) {
  const auto allowed = [](char c) { return (c >= 'a' && c <= 'z') || is_capital(c) || is_digit(c) || c == '_'; };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, allowed);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool is_file(Side side, std::string_view value) {
  const std::string extension = extension_of(value);
  return is_stream(value) || extension == ".npy" || extension == ".npz" ||
         (side == Side::Output && (extension == ".safetensors" || extension == ".onnx"));
}

[[noreturn]] void reject_port(Side side, std::string_view text, std::string_view reason) {
  const std::string_view flag = flag_of(side);
  const std::string forms = formatted(
      "{} takes [NAME=]VALUE, where VALUE is a shape (B,32 or '[B, 32]' or B,T:int64), "
      "or a file (.npy, .npz, - or a path under /dev){}",
      flag, side == Side::Output ? "; or the bare name of an output" : "");
  fail_at({}, Code::Usage, formatted("cannot read {} `{}`: {}", flag, text, reason), forms);
}

std::optional<AxisText> parse_axis(std::string_view text, bool is_first) {
  if (text.size() > 2 && (text[0] == '\'' || text[0] == '"') && text.back() == text[0]) {
    text = text.substr(1, text.size() - 2);  // As Python prints ('B', 32).
  }
  if (text.size() == 1 && is_capital(text[0]) && (is_first || text[0] != 'B')) return AxisText{.letter = text[0]};
  const auto count = parse_number<Index>(text);
  if (!count || *count < 1) return std::nullopt;
  return AxisText{*count};
}

void parse_shape(Side side, std::string_view flag, std::string_view text, PortFlag& port) {
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    const std::string_view name = trimmed(text.substr(colon + 1));
    port.dtype = dtype_named(name);
    constexpr std::array kPortTypes{DType::Float32, DType::Float16, DType::BFloat16,
                                    DType::Int64,   DType::Int32,   DType::Bool};
    if (std::ranges::count(kPortTypes, port.dtype) == 0) {
      reject_port(side, flag, formatted("`{}` is not float32, float16, bfloat16, int64, int32 or bool", name));
    }
    text = trimmed(text.substr(0, colon));
  }
  if ((text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'))) {
    text = trimmed(text.substr(1, text.size() - 2));
    if (text.ends_with(',')) text.remove_suffix(1);
  }
  if (text.ends_with(',')) reject_port(side, flag, "the shape ends in a comma; one with spaces needs quotes");
  for (size_t start = 0; start <= text.size();) {
    const size_t comma = std::min(text.find(',', start), text.size());
    const std::string_view word = trimmed(text.substr(start, comma - start));
    const auto axis = parse_axis(word, start == 0);
    if (!axis) {
      reject_port(side, flag,
                  formatted("`{}` is not a size: {}", word,
                            start == 0 ? "the batch is B or a positive whole number"
                                       : "write a positive whole number, or a capital letter other than B"));
    }
    port.shape.push_back(*axis);
    start = comma + 1;
  }
}

}  // namespace

std::string extension_of(std::string_view path) {
  std::string extension(path.substr(std::min(path.rfind('.'), path.size())));
  for (char& c : extension) c = is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

bool is_stream(std::string_view path) {
  return path == "-" || path.starts_with("/dev/") || path.starts_with("/proc/self/fd/");
}

std::string_view name_of(const PortFlag& port, Side side) {
  if (!port.name.empty()) return port.name;
  return side == Side::Input ? kDefaultInput : kDefaultOutput;
}

bool holds_many(std::string_view path) {
  const std::string extension = extension_of(path);
  return extension == ".npz" || extension == ".safetensors" || extension == ".onnx";
}

NamedValue split_name(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || !is_name(trimmed(text.substr(0, equals)))) return {"", std::string(text)};
  std::error_code absent;
  if (std::filesystem::exists(text.substr(0, text.find('/')), absent)) return {"", std::string(text)};
  return {std::string(trimmed(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

void PortFlags::add_port(Side side, std::string_view text) {
  const auto [name, value] = split_name(text);
  PortFlag port{.name = name, .origin = formatted("`{} {}`", flag_of(side), text)};
  if (is_file(side, value)) {
    port.file = value;
  } else if (side == Side::Output && name.empty() && is_name(value)) {
    port.name = value;
  } else if (value.find(',') != std::string::npos) {
    parse_shape(side, text, trimmed(value), port);
  } else if (parse_number<Index>(value)) {
    reject_port(side, text, formatted("a shape begins with its batch, as in B,{}", value));
  } else {
    reject_port(side, text, "it is neither a shape nor a file of a known type");
  }
  (side == Side::Input ? inputs : outputs).push_back(std::move(port));
}

void PortFlags::add_size(std::string_view text) {
  const bool has_letter = text.size() > 2 && is_capital(text[0]) && text[0] != 'B' && text[1] == '=';
  const auto size = has_letter ? parse_number<Index>(text.substr(2)) : std::nullopt;
  if (!size || *size < 1) {
    fail(Code::Usage, "--size takes a capital letter other than B and a positive number, as in T=128, not `{}`", text);
  }
  sizes[text[0]] = *size;
}

void PortFlags::set_dtype(std::string_view text) {
  dtype = dtype_named(text);
  if (dtype != DType::Float32 && dtype != DType::Float16 && dtype != DType::BFloat16) {
    fail(Code::Usage, "--dtype takes float32, float16 or bfloat16, not `{}`", text);
  }
}

}  // namespace netc
