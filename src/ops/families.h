#pragma once

// Each family is one source file. To add an operator, define it there and add it to the list that ends the file.
// What several lowerings share is in layers/, and what several definitions share is in common.h and attention_args.h.

#include <vector>

#include "graph/op_def.h"

namespace netc::ops {

using Family = std::vector<OpDef (*)()>;

Family activation_family();
Family arithmetic_family();
Family attention_family();
Family block_family();
Family convolution_family();
Family dense_family();
Family embedding_family();
Family joining_family();
Family normalization_family();
Family pooling_family();
Family recurrent_family();
Family resampling_family();
Family shape_family();

}  // namespace netc::ops
