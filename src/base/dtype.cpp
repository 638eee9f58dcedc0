#include "base/dtype.h"

#include <array>

namespace netc {
namespace {

struct Traits {
  std::string_view name;
  Index size;
  bool is_float;
};

// In the order of DType.
constexpr auto kTraits = std::to_array<Traits>({
    {"float32", 4, true},
    {"float16", 2, true},
    {"bfloat16", 2, true},
    {"float64", 8, true},
    {"int64", 8, false},
    {"int32", 4, false},
    {"bool", 1, false},
    {"int16", 2, false},
    {"int8", 1, false},
    {"uint64", 8, false},
    {"uint32", 4, false},
    {"uint16", 2, false},
    {"uint8", 1, false},
    {"longdouble", sizeof(long double), true},
});

const Traits& traits(DType dtype) { return kTraits[static_cast<size_t>(dtype)]; }

}  // namespace

Index size_of(DType dtype) { return traits(dtype).size; }
bool is_float(DType dtype) { return traits(dtype).is_float; }
std::string_view name_of(DType dtype) { return traits(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t index = 0; index < kTraits.size(); ++index) {
    if (kTraits[index].name == name) return static_cast<DType>(index);
  }
  return std::nullopt;
}

}  // namespace netc
