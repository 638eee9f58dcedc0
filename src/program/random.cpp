#include "program/random.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace netc {
namespace {

double density(double z) { return std::exp(-z * z / 2); }

}  // namespace

/// Layers of equal area under the normal curve, with Marsaglia and Tsang's (2000) constants for 256 of them.
struct Random::Ziggurat {
  static constexpr int kLayers = 256;
  static constexpr double kTail = 3.6541528853610088;
  static constexpr double kArea = 0.00492867323399;
  std::array<float, kLayers + 1> edge{};  ///< From the base up.

  Ziggurat() {
    edge[0] = static_cast<float>(kArea / density(kTail));
    double z = kTail;
    for (int layer = 1; layer < kLayers; ++layer) {
      edge[layer] = static_cast<float>(z);
      z = std::sqrt(std::max(0.0, -2 * std::log(kArea / z + density(z))));
    }
  }

  static const Ziggurat& get() {
    static const Ziggurat ziggurat;
    return ziggurat;
  }
};

inline std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

inline double Random::fraction() { return static_cast<double>(static_cast<std::int64_t>(next() >> 40 | 1)) * 0x1p-24; }

inline float Random::normal_tail() {
  while (true) {
    const double beyond = -std::log(fraction()) / Ziggurat::kTail;
    if (fraction() < density(beyond)) return static_cast<float>(Ziggurat::kTail + beyond);
  }
}

inline float Random::standard_normal(const Ziggurat& ziggurat) {
  while (true) {
    const std::uint64_t bits = next();
    const std::size_t layer = bits % Ziggurat::kLayers;
    const float z = static_cast<float>(static_cast<std::int64_t>(bits) >> 39 | 1) * 0x1p-24F * ziggurat.edge[layer];
    if (std::abs(z) < ziggurat.edge[layer + 1]) return z;
    if (layer == 0) return std::copysign(normal_tail(), z);
    const double height = std::lerp(density(ziggurat.edge[layer]), density(ziggurat.edge[layer + 1]), fraction());
    if (height < density(z)) return z;
  }
}

Random::Random(std::uint64_t seed, std::string_view key) : state_(seed) {
  for (const char letter : key) state_ = next() ^ static_cast<unsigned char>(letter);
  state_ = next();
}

void Random::uniform(std::span<float> values, float low, float high) {
  const double half_width = high / 2 - low / 2;  // The whole width may overflow.
  for (float& value : values) value = static_cast<float>(low + fraction() * (2 * half_width));
}

void Random::normal(std::span<float> values, float mean, float deviation) {
  const Ziggurat& ziggurat = Ziggurat::get();
  for (float& value : values) value = static_cast<float>(mean + double{standard_normal(ziggurat)} * deviation);
}

void Random::truncated_normal(std::span<float> values, float mean, float deviation, float low, float high) {
  const auto within = [&](double value) { return std::min(std::max(static_cast<float>(value), low), high); };
  if (deviation <= 0 || low >= high) return std::fill(values.begin(), values.end(), within(mean));
  const Ziggurat& ziggurat = Ziggurat::get();
  const double from = (double{low} - mean) / deviation;
  const double to = (double{high} - mean) / deviation;
  const double peak = std::clamp(0.0, from, to);
  // Beyond this distance from the peak, the density is under exp(-20) of the peak's.
  const double reach = 40 / (std::sqrt(peak * peak + 40) + std::abs(peak));
  const auto propose_normal = [&]() -> double {
    while (true) {
      if (const double z = standard_normal(ziggurat); z >= from && z <= to) return z;
    }
  };
  const auto propose_uniform = [&]() -> double {
    while (true) {
      const double offset = std::lerp(std::max(from - peak, -reach), std::min(to - peak, reach), fraction());
      if (fraction() < std::exp(-offset * (peak + offset / 2))) return static_cast<float>(peak + offset);
    }
  };
  // A narrow or far interval would reject nearly every normal draw.
  const bool is_wide = from <= -0.5 && to >= 0.5;
  for (float& value : values) value = within(mean + (is_wide ? propose_normal() : propose_uniform()) * deviation);
}

}  // namespace netc
