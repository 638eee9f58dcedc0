#include <unistd.h>

#include <vector>

#include "cli/cli.h"
#include "io/signals.h"

int main(int argc, char** argv) {
  netc::install_signal_handlers();
  netc::Console console(STDOUT_FILENO, STDERR_FILENO);
  return netc::run_cli(std::vector<std::string>(argv + 1, argv + argc), console);
}
