#pragma once

// The start of a .npy file, as numpy.lib.format specifies it.

#include <string>
#include <string_view>

#include "io/byte_source.h"

namespace netc {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  DType dtype = DType::Float32;
  Shape shape;
  bool big_endian = false;
  bool column_major = false;
  Index data_start = 0;
};

/// From the Python dictionary that a header holds. The array's size in bytes is known to fit an Index.
NpyHeader parse_npy_header(std::string_view dictionary, const Origin& origin);

/// It fails if the source has a size, and that is not the array's.
NpyHeader read_npy_header(ByteSource& source);

/// Fails if anything follows the array. A pipe is read to its end.
void require_end_of_array(ByteSource& source, const NpyHeader& header);

/// All that precedes the elements of a row-major array. `dtype` is not bfloat16.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace netc
