#pragma once

#include "library/plans.h"

namespace netc {

struct Network::State {
  State(std::shared_ptr<NetworkSource> from, std::vector<std::string> further_outputs);

  std::shared_ptr<NetworkSource> source;
  Plans plans;
  // At the declared sizes.
  std::vector<PortInfo> inputs;
  std::vector<PortInfo> outputs;
};

}  // namespace netc
