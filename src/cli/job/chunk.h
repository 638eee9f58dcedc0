#pragma once

#include <vector>

#include "base/tensor.h"
#include "netc/netc.h"

namespace netc {

/// The buffers for some examples' inputs and outputs.
class Chunk {
 public:
  /// Throws a Failure with E_RESOURCE if they do not fit in memory. The network must outlive it.
  Chunk(const Network& network, Index examples);

  /// Uses only the buffers' beginnings from now on.
  void shrink(Index examples);

  [[nodiscard]] Index examples() const { return examples_; }
  [[nodiscard]] const std::vector<Tensor>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Tensor>& outputs() const { return outputs_; }

  void run(Session& session) const { session.run(input_views_, output_views_); }
  [[nodiscard]] std::vector<StepProfile> profile(Session& session) const {
    return session.profile(input_views_, output_views_);
  }

 private:
  const Network& network_;
  Index examples_ = 0;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<InputView> input_views_;
  std::vector<OutputView> output_views_;
};

/// How many of `examples` to take at a time, so that memory does not grow with the batch.
Index examples_per_chunk(const Network& network, const Session& session, Index examples);

}  // namespace netc
