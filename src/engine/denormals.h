#pragma once

#include <cstdint>

namespace netc::engine {

/// While it lives, this thread treats denormal floats as zero. They can be a hundred times slower than others.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  std::uint64_t saved_;
};

}  // namespace netc::engine
