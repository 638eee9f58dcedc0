#include "lang/spelling.h"

#include "base/text.h"
#include "catch.h"

namespace netc {
namespace {

TEST_CASE("typos and other frameworks' spellings get a suggestion") {
  const auto names = words_of("conv conv1d deconv relu elu layer_norm max_pool linear softplus softmax concat");
  const auto [written, meant] = GENERATE(table<std::string, std::string>({{"softpls", "softplus"},
                                                                          {"rleu", "relu"},
                                                                          {"ReLU", "relu"},
                                                                          {"LayerNorm", "layer_norm"},
                                                                          {"conv2d", "conv"},
                                                                          {"Conv1d", "conv1d"},
                                                                          {"nn.ConvTranspose2d", "deconv"},
                                                                          {"F.max_pool2d", "max_pool"},
                                                                          {"Dense", "linear"},
                                                                          {"torch.cat", "concat"}}));
  CHECK(did_you_mean_in_catalogue(written, names) == "; did you mean `" + meant + "`?");
}

TEST_CASE("a word that is close to nothing gets no suggestion") {
  CHECK(did_you_mean("lstm", words_of("relu linear sum")).empty());
  CHECK(did_you_mean("y", words_of("x h")).empty());
}

}  // namespace
}  // namespace netc
