#include "io/arrays/npy_header.h"

#include "fuzz.h"

void netc::fuzz(std::string_view input) {
  const NpyHeader header = parse_npy_header(input, {});
  constexpr size_t kPreamble = 10;
  const NpyHeader again = parse_npy_header(format_npy_header(header.dtype, header.shape).substr(kPreamble), {});
  require(again.dtype == header.dtype && again.shape == header.shape && element_count(header.shape) >= 0);
}
