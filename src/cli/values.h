#pragma once

// The values of options. A malformed one is a Failure with E_USAGE that names `option`.

#include <string_view>

#include "cli/options.h"

namespace netc {

Index parse_whole(std::string_view option, std::string_view text, Index least, Index most);

/// Finite, and from 0 to `most`.
double parse_real(std::string_view option, std::string_view text, double most);

/// "2762", "2,762", "1.5M": K, M, G and T are powers of 1000.
Index parse_budget(std::string_view option, std::string_view text);

std::uint64_t parse_seed(std::string_view text);
float parse_threshold(std::string_view text);
TopRequest parse_top(std::string_view text);
RowRange parse_rows(std::string_view text);
Shard parse_shard(std::string_view text);
Format parse_format(std::string_view text);

}  // namespace netc
