#pragma once

#include <vector>

#include "kernels/kernels.h"

namespace netc::kernels {

/// The kernels that this CPU can run, best first.
std::vector<const Kernels*> available();

}  // namespace netc::kernels
