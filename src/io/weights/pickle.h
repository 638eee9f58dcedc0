#pragma once

// Python's pickle format, protocols 0 to 5, as Lib/pickletools.py describes it. A pickle is a program that imports and
// calls things. This reader does neither: it records each import and each call as data.

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/index.h"
#include "io/origin.h"

namespace netc {

/// Values name each other by their index in a Pickle, and may form cycles.
struct PickleValue {
  enum Kind : std::uint8_t {
    Other,       ///< None, a float, a huge integer: nothing that describes a tensor.
    Integer,     ///< Booleans too.
    Text,        ///< Bytes too.
    Sequence,    ///< A tuple, list or set.
    Dictionary,  ///< `items` holds keys and values in turn.
    Global,      ///< The name `text` from `module`.
    Call,        ///< Of `callee` on `arguments`. It may gain `items` as a dictionary does, as an OrderedDict is built.
    Persistent,  ///< Something stored outside the pickle, which `arguments` identifies.
  } kind = Other;
  int callee = 0;
  int arguments = 0;
  int state = 0;  ///< The attributes that the result of a Call is given.
  Index integer = 0;
  std::string_view text;
  std::string_view module;
  std::vector<int> items;
};

/// It refers to the bytes that it was read from.
struct Pickle {
  std::vector<PickleValue> values;  ///< The first is an Other.
  int root = 0;
  size_t length = 0;  ///< In bytes.

  const PickleValue& operator[](int index) const { return values[index]; }
};

/// Reads the pickle that `bytes` begins with.
Pickle read_pickle(std::string_view bytes, const Origin& origin);

}  // namespace netc
