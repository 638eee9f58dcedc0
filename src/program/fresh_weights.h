#pragma once

#include <cstdint>

#include "program/program.h"

namespace netc {

/// Draws each weight by its Initializer, as float32 (integer buffers in their own dtype). A tensor depends only on the
/// seed, its node's name and its path; an alias gives its source's values. `program` must outlive the result, which
/// may be called from several threads at once.
WeightLoader fresh_weights(const Program& program, std::uint64_t seed);

}  // namespace netc
