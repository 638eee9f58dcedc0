#pragma once

#include <type_traits>

#include "base/dtype.h"

namespace netc {

/// Calls `visit` with the size of an element as a constant, so that its loops compile to plain moves.
template <class Visit>
void visit_size(DType dtype, Visit visit) {
  switch (size_of(dtype)) {
    case 1: return visit(std::integral_constant<Index, 1>());
    case 2: return visit(std::integral_constant<Index, 2>());
    case 4: return visit(std::integral_constant<Index, 4>());
    case 8: return visit(std::integral_constant<Index, 8>());
    default: return visit(std::integral_constant<Index, sizeof(long double)>());
  }
}

}  // namespace netc
