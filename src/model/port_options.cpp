#include "model/port_options.h"

#include <algorithm>
#include <filesystem>

#include "base/diagnostic.h"
#include "base/number.h"

namespace netc {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

bool is_name(std::string_view text) {
  const auto allowed = [](char c) { return (c >= 'a' && c <= 'z') || is_capital(c) || is_digit(c) || c == '_'; };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, allowed);
}

bool is_file(Side side, std::string_view value) {
  const std::string extension = extension_of(value);
  return is_stream(value) || extension == ".npy" || extension == ".npz" ||
         (side == Side::Output && is_one_of(extension, ".safetensors .onnx .hndl"));
}

[[noreturn]] void reject_port(Side side, std::string_view text, std::string_view reason) {
  const std::string_view flag = flag_of(side);
  const std::string forms = formatted(
      "{} takes [NAME=]VALUE, where VALUE is a shape (B,32 or '[B, 32]' or B,T:int64), "
      "or a file (.npy, .npz, - or a path under /dev){}",
      flag, side == Side::Output ? "; or the bare name of an output" : "");
  fail_at({}, Code::Usage, formatted("cannot read {} `{}`: {}", flag, text, reason), forms);
}

/// Python prints a shape as ('B', 32).
std::string_view unquoted(std::string_view word) {
  const bool is_quoted = word.size() > 2 && (word[0] == '\'' || word[0] == '"') && word.back() == word[0];
  return is_quoted ? word.substr(1, word.size() - 2) : word;
}

void parse_shape(Side side, std::string_view flag, std::string_view text, PortDecl& port) {
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    try {
      port.dtype = port_dtype_named(trimmed(text.substr(colon + 1)));
    } catch (const Failure& failure) {
      reject_port(side, flag, failure.what());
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
    if (!add_extent(port, unquoted(word))) {
      reject_port(side, flag,
                  formatted("`{}` is not a size: {}", word,
                            start == 0 ? "the batch is B or a positive whole number"
                                       : "write a positive whole number, or a capital letter other than B"));
    }
    start = comma + 1;
  }
}

void apply_in_comment(std::string_view option, const std::string& value, Span span, PortOptions& options) {
  if (option == "--dtype") return options.set_dtype(value);
  if (option == "--size") return options.add_size(value);
  const Side side = option == "--input" || option == "-i" ? Side::Input : Side::Output;
  options.add_port(side, value);
  PortDecl& port = options.on(side).back();
  if (!port.file.empty()) fail(Code::Schema, "a `# netc:` comment holds shapes, never a path such as `{}`", port.file);
  port.span = span;
}

/// `at` follows the word being read, for the caller's message.
void parse_comment(const ContractComment& comment, PortOptions& options, Span& at) {
  const auto words = shell_words(comment.text);
  if (!words) fail(Code::Schema, "a quote in the `# netc:` comment is never closed");
  const auto span_of = [&](const ShellWord& word) {
    return Span{comment.span.line, comment.span.column + static_cast<int>(word.begin),
                static_cast<int>(word.end - word.begin)};
  };
  for (auto word = words->begin(); word != words->end(); ++word) {
    at = span_of(*word);
    const bool is_long = word->text.starts_with("--");
    const std::string option = word->text.substr(0, is_long ? word->text.find('=') : 2);
    if (!is_one_of(option, "--input -i --output -o --dtype --size")) {
      fail(Code::Schema, "a `# netc:` comment takes --input, --output, --dtype and --size, not `{}`", word->text);
    }
    const bool is_joined = word->text.size() > option.size();
    if (!is_joined) ++word;
    if (word == words->end()) fail(Code::Schema, "{} needs a value", option);
    at = span_of(*word);
    const size_t value_start = is_joined ? option.size() + (is_long ? 1 : 0) : 0;
    apply_in_comment(option, word->text.substr(value_start), at, options);
  }
}

}  // namespace

bool add_extent(PortDecl& port, std::string_view word) {
  const int axis = static_cast<int>(port.shape.size());
  if (word.size() == 1 && is_capital(word[0]) && (axis == 0 || word[0] != 'B')) {
    port.letters[axis] = word[0];
    port.shape.push_back(axis == 0 ? kSymbolicBatch : kUnknown);
    return true;
  }
  const auto count = parse_number<Index>(word);
  if (!count || *count < 1) return false;
  port.shape.push_back(*count);
  return true;
}

DType port_dtype_named(std::string_view name) {
  if (!is_one_of(name, "float32 float16 bfloat16 int64 int32 bool")) {
    fail(Code::Usage, "`{}` is not float32, float16, bfloat16, int64, int32 or bool", name);
  }
  return dtype_named(name).value();
}

std::string extension_of(std::string_view path) {
  std::string extension(path.substr(std::min(path.rfind('.'), path.size())));
  for (char& c : extension) c = is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

bool is_stream(std::string_view path) {
  return path == "-" || path.starts_with("/dev/") || path.starts_with("/proc/self/fd/");
}

NamedValue split_name(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || !is_name(trimmed(text.substr(0, equals)))) return {"", std::string(text)};
  std::error_code absent;
  if (std::filesystem::exists(text.substr(0, text.find('/')), absent)) return {"", std::string(text)};
  return {std::string(trimmed(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

void PortOptions::add_port(Side side, std::string_view text) {
  const auto [name, value] = split_name(text);
  PortDecl port{.name = name, .origin = formatted("`{} {}`", flag_of(side), text)};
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
  on(side).push_back(std::move(port));
}

void PortOptions::add_size(std::string_view text) {
  const bool has_letter = text.size() > 2 && is_capital(text[0]) && text[0] != 'B' && text[1] == '=';
  const auto size = has_letter ? parse_number<Index>(text.substr(2)) : std::nullopt;
  if (!size || *size < 1) {
    fail(Code::Usage, "--size takes a capital letter other than B and a positive number, as in T=128, not `{}`", text);
  }
  sizes[text[0]] = *size;
}

void PortOptions::set_dtype(std::string_view text) {
  dtype = dtype_named(text);
  if (dtype != DType::Float32 && dtype != DType::Float16 && dtype != DType::BFloat16) {
    fail(Code::Usage, "--dtype takes float32, float16 or bfloat16, not `{}`", text);
  }
}

PortOptions parse_contract(const Script& script) {
  PortOptions options;
  for (const ContractComment& comment : script.contracts) {
    Span at = comment.span;
    try {
      parse_comment(comment, options, at);
    } catch (Failure& failure) {
      Diagnostic& mistake = failure.diagnostics.front();
      mistake = {Code::Schema, mistake.message, script.file, at};
      throw;
    }
  }
  return options;
}

}  // namespace netc
