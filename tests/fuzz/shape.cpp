#include "fuzz.h"
#include "model/port_options.h"

// As the text of a `# netc:` comment, or else as the value of one flag.
void netc::fuzz(std::string_view input) {
  PortOptions flags;
  if (input.starts_with('-')) {
    flags = parse_contract({.contracts = {{std::string(input), {1, 1, 1}}}});
  } else {
    flags.add_port(Side::Input, input);
  }
  for (const PortDecl& port : flags.inputs) {
    require(port.shape.empty() != port.file.empty());
    for (int axis = 0; axis < std::ssize(port.shape); ++axis) {
      require((port.shape[axis] > 0) != port.letters.contains(axis));
    }
  }
}
