#include "io/weights/safetensors.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

namespace netc {
namespace {

using Json = nlohmann::json;

constexpr Index kLengthField = 8;
constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

struct TypeName {
  std::string_view name;
  DType dtype;
};
constexpr auto kTypeNames = std::to_array<TypeName>({
    {"F32", DType::Float32},
    {"F16", DType::Float16},
    {"BF16", DType::BFloat16},
    {"F64", DType::Float64},
    {"I64", DType::Int64},
    {"I32", DType::Int32},
    {"I16", DType::Int16},
    {"I8", DType::Int8},
    {"U64", DType::UInt64},
    {"U32", DType::UInt32},
    {"U16", DType::UInt16},
    {"U8", DType::UInt8},
    {"BOOL", DType::Bool},
});

/// Takes the header as events rather than as a tree, which would drop a repeated key in silence.
class HeaderReader : public nlohmann::json_sax<Json> {
 public:
  explicit HeaderReader(const Origin& origin) : origin_(origin) {}

  std::vector<SafetensorsEntry> entries;

  bool key(std::string& name) override {
    if (depth_ == 1) key_ = name;
    if (depth_ == 2) field_ = name;
    return true;
  }
  bool string(std::string& text) override {
    if (depth_ != 2 || field_ != "dtype") return skip_value();
    dtype_ = text;
    return true;
  }
  bool number_unsigned(std::uint64_t number) override {
    Shape* const list = current_list();
    if (list == nullptr || depth_ != 3 || number > std::numeric_limits<Index>::max()) return skip_value();
    list->push_back(static_cast<Index>(number));
    return list->size() <= kMaxStoredRank || skip_value();
  }
  bool start_array(size_t /*size*/) override {
    if (depth_ == 2 && current_list() != nullptr) {
      current_list()->clear();
      has_shape_ |= field_ == "shape";
    } else {
      skip_value();
    }
    return enter();
  }
  bool start_object(size_t /*size*/) override { return (depth_ < 2 || skip_value()) && enter(); }
  bool end_array() override { return leave(); }
  bool end_object() override {
    if (depth_ == 2 && !in_metadata()) add_entry();
    return leave();
  }
  bool null() override { return skip_value(); }
  bool boolean(bool /*value*/) override { return skip_value(); }
  bool number_integer(std::int64_t /*value*/) override { return skip_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return skip_value(); }
  bool binary(binary_t& /*value*/) override { return skip_value(); }
  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    origin_.fail("the header is damaged: it stops being JSON at byte {}", position);
  }

 private:
  [[nodiscard]] bool in_metadata() const { return key_ == "__metadata__"; }

  Shape* current_list() {
    if (in_metadata()) return nullptr;
    if (field_ == "shape") return &shape_;
    return field_ == "data_offsets" ? &offsets_ : nullptr;
  }

  bool enter() {
    constexpr int kDeepest = 16;
    if (++depth_ > kDeepest) malformed();
    if (depth_ == 2) {
      field_.clear();
      dtype_.clear();
      offsets_.clear();
      has_shape_ = false;
    }
    return true;
  }

  bool leave() {
    --depth_;
    return true;
  }

  /// A value that only the metadata or an unknown field may hold.
  bool skip_value() {
    if (!in_metadata() && (depth_ < 2 || current_list() != nullptr)) malformed();
    return true;
  }

  [[noreturn]] void malformed() const {
    origin_.fail("the header is damaged: `{}` needs a dtype, a shape and two data_offsets", printable(key_));
  }

  void add_entry() {
    if (dtype_.empty() || !has_shape_ || offsets_.size() != 2 || offsets_[0] > offsets_[1]) malformed();
    if (entries.size() == kMaxStoredTensors) origin_.fail("it holds more than {} tensors", kMaxStoredTensors);
    SafetensorsEntry entry{{key_, shape_}, offsets_[0], offsets_[1]};
    const auto* const known = std::ranges::find(kTypeNames, dtype_, &TypeName::name);
    if (known == kTypeNames.end()) {
      entry.tensor.foreign_dtype = dtype_;
      if (!claimed_byte_size(shape_, DType::UInt8)) malformed();
    } else if (claimed_byte_size(shape_, known->dtype) == entry.end - entry.begin) {
      entry.tensor.dtype = known->dtype;
    } else {
      origin_.fail("the header is damaged: `{}` is {} of {}, which is not {} bytes", printable(key_), to_string(shape_),
                   dtype_, entry.end - entry.begin);
    }
    entries.push_back(std::move(entry));
  }

  const Origin& origin_;
  int depth_ = 0;  ///< 1 among the keys, 2 among one key's fields, 3 in a field's list.
  std::string key_;
  std::string field_;
  std::string dtype_;
  Shape shape_;
  bool has_shape_ = false;
  Shape offsets_;
};

}  // namespace

std::vector<SafetensorsEntry> parse_safetensors_header(std::string_view json, Index data_size, const Origin& origin) {
  HeaderReader reader(origin);
  Json::sax_parse(json, &reader);
  std::ranges::sort(reader.entries, {},
                    [](const SafetensorsEntry& entry) { return std::pair(entry.begin, entry.end); });
  Index covered = 0;
  for (const SafetensorsEntry& entry : reader.entries) {
    if (entry.begin != covered) {
      origin.fail("the header is damaged: `{}` begins at byte {} of the data, but the tensor before it ends at {}",
                  printable(entry.tensor.key), entry.begin, covered);
    }
    covered = entry.end;
  }
  if (covered != data_size) {
    origin.fail("the file is {}: its header describes {} bytes of data, but there are {}",
                covered > data_size ? "cut short" : "damaged", covered, data_size);
  }
  return std::move(reader.entries);
}

std::vector<StoredTensor> list_safetensors(const std::shared_ptr<InputFile>& file) {
  const Origin& origin = file->origin;
  const std::uint64_t length = little_endian(file->text_at(0, kLengthField));
  if (length > kLongestHeader) origin.fail("the header is damaged: it claims {} bytes", length);
  const Index data_start = kLengthField + static_cast<Index>(length);
  const Index data_size = file->make_seekable() - data_start;
  if (data_size < 0) origin.fail("the file is cut short, within its header");

  const std::string header = file->text_at(kLengthField, data_start - kLengthField);
  std::vector<StoredTensor> tensors;
  for (SafetensorsEntry& entry : parse_safetensors_header(header, data_size, origin)) {
    entry.tensor.file = file;
    entry.tensor.load = [file, dtype = entry.tensor.dtype, shape = entry.tensor.shape, start = data_start + entry.begin,
                         size = entry.end - entry.begin] {
      return Tensor{dtype, shape, row_major_strides(shape), file->view(start, size)};
    };
    tensors.push_back(std::move(entry.tensor));
  }
  return tensors;
}

void write_safetensors(OutputFile& file, std::vector<StoredTensor> tensors) {
  // Wider types first, so that every tensor is aligned.
  std::ranges::stable_sort(tensors, {}, [](const StoredTensor& tensor) { return -size_of(tensor.dtype); });
  std::string header = R"({"__metadata__":{"format":"pt"})";
  Index offset = 0;
  for (const StoredTensor& tensor : tensors) {
    const Index end = checked_add(offset, byte_size(tensor.shape, tensor.dtype));
    header += formatted(R"(,{}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", Json(tensor.key).dump(),
                        std::ranges::find(kTypeNames, tensor.dtype, &TypeName::dtype)->name, join(tensor.shape, ","),
                        offset, end);
    offset = end;
  }
  header += '}';
  constexpr Index kCacheLine = 64;
  const Index length = round_up(kLengthField + std::ssize(header), kCacheLine) - kLengthField;
  header.resize(length, ' ');
  file.write(std::string(reinterpret_cast<const char*>(&length), kLengthField) + header);
  for (const StoredTensor& tensor : tensors) file.write(bytes_of(to_row_major(tensor.load(), tensor.dtype)));
}

}  // namespace netc
