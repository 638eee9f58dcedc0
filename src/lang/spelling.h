#pragma once

// Guessing what a misspelt word was meant to be.

#include <span>
#include <string>
#include <string_view>

namespace netc {

/// In lower case and without underscores, so that `LayerNorm` and `layer_norm` are one word.
std::string folded(std::string_view word);

/// "; did you mean `relu`?", or nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// The same for an operator or one of its arguments. It also knows what PyTorch and Keras call them.
std::string did_you_mean_in_catalogue(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace netc
