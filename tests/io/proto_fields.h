#pragma once

#include <protozero/pbf_reader.hpp>
#include <string>
#include <vector>

namespace netc::testing {

using Texts = std::vector<std::string>;

/// Every value at a path of field numbers, which are those of onnx.proto. A number is given as its digits.
inline Texts fields(const std::string& message, const std::vector<int>& path) {
  if (path.empty()) return {message};
  Texts found;
  for (protozero::pbf_reader reader(message); reader.next(path[0]);) {
    const bool is_number = reader.wire_type() == protozero::pbf_wire_type::varint;
    for (std::string& value :
         fields(is_number ? std::to_string(reader.get_int64()) : reader.get_string(), {path.begin() + 1, path.end()})) {
      found.push_back(std::move(value));
    }
  }
  return found;
}

}  // namespace netc::testing
