// Reads a digit with samples/digits.net, whose path is the argument.

#include <netc/netc.h>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
  const auto network = netc::Network::load(argc > 1 ? argv[1] : "digits.net");
  std::cout << network.summary();

  const std::string_view drawing =
      ".######."
      ".....##."
      ".....##."
      "..#####."
      "....##.."
      "...##..."
      "...##..."
      "..##....";
  std::vector<float> pixels;
  for (const char mark : drawing) pixels.push_back(mark == '#' ? 14 : 0);
  std::vector<float> scores(network.outputs()[0].elements);

  netc::Session session(network);  // Keep it: later runs allocate nothing.
  session.run({pixels}, {scores});
  std::cout << "That is a " << std::ranges::max_element(scores) - scores.begin() << ".\n";
} catch (const netc::Error& error) {
  std::cerr << error.what();
  return 1;
}
