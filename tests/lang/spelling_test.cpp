#include "lang/spelling.h"

#include "catch.h"
#include "lang/unicode.h"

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

TEST_CASE("a long quotation is cut between characters") {
  std::string name = "a";
  for (int i = 0; i < 100; ++i) name += "\u5E45";
  CHECK(code_quote(name) == "`" + name.substr(0, 61) + "...`");
}

TEST_CASE("every character survives encoding, and malformed UTF-8 is refused") {
  for (const char32_t code : {0x1, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xFFFF, 0x10000, 0x10FFFF}) {
    std::string text;
    append_utf8(text, code);
    CHECK(first_character(text).code == code);
    CHECK(first_character(text).size == static_cast<int>(text.size()));
  }
  for (const char* bytes : {"\x80", "\xC0\x80", "\xE2\x82", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"}) {
    CHECK(first_character(bytes).code == kNotUtf8);
  }
}

}  // namespace
}  // namespace netc
