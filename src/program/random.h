#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace netc {

/// SplitMix64 (Steele, Lea and Flood, 2014). Unlike <random>'s, its distributions are the same in every library.
class Random {
 public:
  /// Each key starts its own stream.
  Random(std::uint64_t seed, std::string_view key);

  void uniform(std::span<float> values, float low, float high);
  void normal(std::span<float> values, float mean, float deviation);
  void truncated_normal(std::span<float> values, float mean, float deviation, float low, float high);

 private:
  struct Ziggurat;

  std::uint64_t next();
  /// On (0, 1).
  double fraction();
  /// Beyond the base of the ziggurat.
  float normal_tail();
  float standard_normal(const Ziggurat& ziggurat);

  std::uint64_t state_;
};

}  // namespace netc
