#pragma once

#include <string>
#include <vector>

#include "base/index.h"

namespace netc {

using Shape = std::vector<Index>;
using Strides = std::vector<Index>;  ///< In elements.

/// Arithmetic on sizes. Overflow throws a Failure with E_RESOURCE.
Index checked_add(Index a, Index b);
Index checked_multiply(Index a, Index b);
Index element_count(const Shape& shape);

Strides row_major_strides(const Shape& shape);

/// "[2, 3]"
std::string to_string(const Shape& shape);

}  // namespace netc
