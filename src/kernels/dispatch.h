#pragma once

#include <span>
#include <vector>

#include "kernels/kernels.h"

namespace netc::kernels {

/// Every set of kernels in this build, whether or not this CPU can run it.
std::span<const Kernels> built();

/// Those that this CPU can run, best first.
std::vector<const Kernels*> available();

}  // namespace netc::kernels
