#include "io/arrays/npy_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <set>

namespace netc {
namespace {

constexpr Index kLongestHeader = Index{1} << 20;

// NumPy's letter for each kind of number. The size follows it.
constexpr auto kKinds = std::to_array<std::pair<DType, char>>({
    {DType::Float32, 'f'},
    {DType::Float16, 'f'},
    {DType::Float64, 'f'},
    {DType::LongDouble, 'f'},
    {DType::Int64, 'i'},
    {DType::Int32, 'i'},
    {DType::Int16, 'i'},
    {DType::Int8, 'i'},
    {DType::UInt64, 'u'},
    {DType::UInt32, 'u'},
    {DType::UInt16, 'u'},
    {DType::UInt8, 'u'},
    {DType::Bool, 'b'},
});

std::string_view contents_of_kind(char kind) {
  switch (kind) {
    case 'c': return "complex numbers";
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "text";
    case 'M':
    case 'm': return "dates or durations";
    case 'V': return "raw bytes (as bfloat16 is saved; convert it to float32 first)";
    default: return "elements of an unknown type";
  }
}

class HeaderParser {
 public:
  HeaderParser(std::string_view text, const Origin& origin) : rest_(text), origin_(origin) {}

  // '{' (key ':' value),* '}'
  NpyHeader parse() {
    std::set<std::string_view> seen;
    expect("{");
    parse_list("}", [&] {
      const std::string_view key = parse_string();
      if (!seen.insert(key).second) damaged("each key once");
      expect(":");
      if (key == "descr") return parse_type();
      if (key == "shape") return parse_shape();
      if (key != "fortran_order") damaged("only descr, fortran_order and shape");
      header_.column_major = accept("True");
      if (!header_.column_major) expect("False");
    });
    if (seen.size() != 3) damaged("descr, fortran_order and shape");
    skip_space();
    if (!rest_.empty()) damaged("nothing after the dictionary");
    if (!claimed_byte_size(header_.shape, header_.dtype)) {
      origin_.fail("the header gives the impossible shape {}", to_string(header_.shape));
    }
    return header_;
  }

 private:
  template <class Item>
  void parse_list(std::string_view close, Item parse_item) {
    while (!accept(close)) {
      parse_item();
      if (!accept(",")) return expect(close);
    }
  }

  void parse_type() {
    if (accept("[")) origin_.fail("the array holds records, not real numbers; save one field of it");
    const std::string_view descr = parse_string();
    const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
    header_.big_endian = descr.starts_with('>');
    for (const auto& [dtype, kind] : kKinds) {
      if (code != kind + std::to_string(size_of(dtype))) continue;
      header_.dtype = dtype;
      return;
    }
    origin_.fail("the array holds {} ('{}'), not real numbers", contents_of_kind(code.empty() ? '?' : code[0]),
                 printable(descr));
  }

  void parse_shape() {
    expect("(");
    parse_list(")", [&] {
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc()) damaged("an extent that fits in 63 bits");
      if (header_.shape.size() == kMaxStoredRank) damaged("fewer axes");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marked its long integers.
      header_.shape.push_back(extent);
    });
  }

  std::string_view parse_string() {
    const bool single = accept("'");
    const size_t end = single || accept("\"") ? rest_.find(single ? '\'' : '"') : std::string_view::npos;
    if (end == std::string_view::npos) damaged("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged(formatted("`{}`", token));
  }

  [[noreturn]] void damaged(std::string_view wanted) const {
    origin_.fail("the .npy header is damaged: expected {}", wanted);
  }

  std::string_view rest_;
  const Origin& origin_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view dictionary, const Origin& origin) {
  return HeaderParser(dictionary, origin).parse();
}

NpyHeader read_npy_header(ByteSource& source) {
  const Origin& origin = source.origin;
  Index position = 0;
  const auto take = [&](Index count) {
    std::string bytes(count, '\0');
    if (source.read_at(position, bytes.data(), count) < count) origin.fail("the file is cut short, within its header");
    position += count;
    return bytes;
  };
  if (take(kNpyMagic.size()) != kNpyMagic) origin.fail("this is not a .npy array");
  const auto major = little_endian(take(1));
  const auto minor = little_endian(take(1));
  if (major < 1 || major > 3 || minor != 0) {
    origin.fail("its .npy format version is {}.{}; netc reads 1.0, 2.0 and 3.0", major, minor);
  }
  const auto length = static_cast<Index>(little_endian(take(major == 1 ? 2 : 4)));
  if (length > kLongestHeader) origin.fail("the .npy header claims {} bytes; the limit is 1 MiB", length);
  NpyHeader header = parse_npy_header(take(length), origin);
  header.data_start = position;
  const Index bytes = byte_size(header.shape, header.dtype);
  const Index left = source.size().value_or(std::numeric_limits<Index>::max()) - position;
  if (left < bytes) {
    origin.fail("the file is cut short: {} of {} takes {} bytes, but {} follow the header", to_string(header.shape),
                name_of(header.dtype), bytes, left);
  }
  if (source.size()) require_end_of_array(source, header);
  return header;
}

void require_end_of_array(ByteSource& source, const NpyHeader& header) {
  const Index end = header.data_start + byte_size(header.shape, header.dtype);
  char beyond = 0;
  const bool has_more = source.size() ? source.size() > end : source.read_at(end, &beyond, 1) > 0;
  if (!has_more) return;
  source.origin.fail("more bytes follow the array {}; join several arrays with np.concatenate, and save them as one",
                     to_string(header.shape));
}

std::string format_npy_header(DType dtype, const Shape& shape) {
  constexpr Index kPreamble = 10;
  constexpr Index kAlignment = 64;
  const char kind = std::ranges::find(kKinds, dtype, &std::pair<DType, char>::first)->second;
  std::string text =
      formatted("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}", size_of(dtype) == 1 ? '|' : '<',
                kind, size_of(dtype), join(shape, ", "), shape.size() == 1 ? "," : "");
  text.resize(round_up(kPreamble + std::ssize(text) + 1, kAlignment) - kPreamble, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(kNpyMagic) + version_and_length + text;
}

}  // namespace netc
