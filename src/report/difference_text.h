#pragma once

#include <string>
#include <string_view>

#include "report/difference.h"

namespace netc {

std::string difference_text(const Difference& difference, std::string_view old_name, std::string_view new_name,
                            bool colour);
std::string difference_markdown(const Difference& difference, std::string_view old_name, std::string_view new_name);

}  // namespace netc
