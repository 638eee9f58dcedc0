#pragma once

#include <string>

#include "program/program.h"

namespace netc {

/// A value that a job computes: one of the network's outputs, or a node's.
struct Result {
  std::string name;
  size_t slot = 0;  ///< Into the outputs of the job's network.
  ValueId value = 0;
  DType dtype = DType::Float32;
  Shape shape;  ///< Over all the selected examples.
};

}  // namespace netc
