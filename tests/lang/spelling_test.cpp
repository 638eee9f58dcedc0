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

TEST_CASE("a word that means something else gets no suggestion") {
  const auto names = words_of("relu elu gelu silu tanh softmax pixel_shuffle adaptive_avg_pool l2_norm conv1d");
  for (const auto word : words_of("prelu nn.PReLU RReLU selu celu glu tan Softmin PixelUnshuffle l1_norm conv4d")) {
    CAPTURE(word);
    CHECK(did_you_mean_in_catalogue(word, names).empty());
  }
  CHECK(did_you_mean("--top", words_of("--rtol --atol")).empty());
  CHECK(did_you_mean("decoder", words_of("encoder")).empty());
  CHECK(did_you_mean("fc3", words_of("fc2")).empty());
  CHECK(did_you_mean("stage_c", words_of("stage_a stage_b")).empty());
}

}  // namespace
}  // namespace netc
