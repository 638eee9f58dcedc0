#include "fuzz.h"
#include "model/contract.h"

// As the text of a `# netc:` comment, or else as the value of one flag.
void netc::fuzz(std::string_view input) {
  PortFlags flags;
  if (input.starts_with('-')) {
    flags = parse_contract({.contracts = {{std::string(input), {1, 1, 1}}}});
  } else {
    flags.add_port(Side::Input, input);
  }
  for (const PortFlag& port : flags.inputs) {
    require(port.shape.empty() != port.file.empty());
    for (const AxisText& axis : port.shape) require((axis.count > 0) != (axis.letter != 0));
  }
}
