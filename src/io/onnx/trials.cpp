#include "io/onnx/trials.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/diagnostic.h"

namespace netc::onnx {
namespace {

using Numbers = std::vector<double>;

/// What a primitive holds that a lowering could have worked out from an extent. A slice's start may vary.
struct Settings {
  const Shape& shape;

  Numbers operator()(const prim::Map& map) const { return {map.a, map.b}; }
  Numbers operator()(const prim::Normalize& norm) const { return {norm.eps, static_cast<double>(norm.groups)}; }
  Numbers operator()(const prim::Attention& how) const { return {how.scale, static_cast<double>(how.window)}; }
  Numbers operator()(const prim::Pad& pad) const { return {pad.before.begin(), pad.before.end()}; }
  Numbers operator()(const prim::Conv& conv) const { return sides({conv.stride, conv.padding, conv.dilation}); }
  Numbers operator()(const prim::Pool& pool) const { return sides({pool.stride, pool.padding, pool.window}); }
  Numbers operator()(const prim::Literal& literal) const {
    if (literal.rows) return literal.rows->frequencies;
    Numbers elements(element_count(shape));
    for (Index at = 0; at < std::ssize(elements); ++at) elements[at] = literal.element(at);
    return elements;
  }
  Numbers operator()(const auto& /*other*/) const { return {}; }

  static Numbers sides(std::initializer_list<prim::Pair> pairs) {
    Numbers numbers;
    for (const prim::Pair& pair : pairs) numbers.insert(numbers.end(), pair.begin(), pair.end());
    return numbers;
  }
};

bool is_alike(const Instruction& a, const Instruction& b) {
  if (a.primitive.index() != b.primitive.index() || a.operands != b.operands) return false;
  if (a.type.shape.size() != b.type.shape.size()) return false;
  const auto* literal = std::get_if<prim::Literal>(&a.primitive);
  if (literal != nullptr && !literal->rows && a.type.shape != b.type.shape) return false;
  return std::visit(Settings{a.type.shape}, a.primitive) == std::visit(Settings{b.type.shape}, b.primitive);
}

/// Two programs are one network if they differ in nothing but extents, and those of no weight.
void require_alike(const Program& first, const Program& other, char letter) {
  const auto same_shape = [](const WeightDecl& a, const WeightDecl& b) { return a.shape == b.shape; };
  const auto weight = std::ranges::mismatch(first.weights, other.weights, same_shape).in1;
  if (weight != first.weights.end()) {
    throw MustFix{{letter}, formatted("the shape of `{}.{}` depends on it", first.nodes[weight->node], weight->path)};
  }
  const auto [ours, theirs] = std::ranges::mismatch(first.instructions, other.instructions, is_alike);
  if (ours == first.instructions.end() && theirs == other.instructions.end()) return;
  const int node = ours == first.instructions.end() ? theirs->node : ours->node;
  throw MustFix{{letter}, formatted("`{}` computes differently at another size", first.nodes[node])};
}

/// Distances at which a network that takes only some sizes, such as multiples of 32, may take another.
Shape likely_steps(Index size) {
  constexpr Index kEveryStepUpTo = 64;
  Shape steps(kEveryStepUpTo);
  std::iota(steps.begin(), steps.end(), 1);
  for (Index step = 2 * kEveryStepUpTo; step <= 4096; step *= 2) steps.push_back(step);
  for (Index parts = 16; parts > 0; --parts) {
    if (size % parts == 0 && size / parts > kEveryStepUpTo) steps.push_back(size / parts);
  }
  return steps;
}

/// Trials of one size: next to its value, to tell roundings apart, and far from it, so that every extent moves.
std::vector<Trial> trials_of(const NamedSize& size, const Program& first, const Lower& lower) {
  std::vector<Trial> trials;
  std::string first_refusal;
  const auto attempt = [&](Index value) {
    if (value < 1) return;
    try {
      trials.push_back({size.letter, value, std::make_shared<const Program>(lower(size.letter, value))});
    } catch (const Failure& failure) {
      if (first_refusal.empty()) {
        first_refusal =
            formatted("the script takes too few other sizes; at {}={}, {}", size.letter, value, failure.what());
      }
      return;
    }
    require_alike(first, *trials.back().program, size.letter);
  };
  for (const Index step : likely_steps(size.value)) {
    attempt(size.value + step);
    attempt(size.value - step);
    if (trials.empty()) continue;
    for (const Index count : {2, -2, 7, -7, 30, -30, 101, -101, 4099}) attempt(size.value + count * step);
    break;
  }
  // Any two points lie on a line, so it takes a third to check one.
  if (trials.size() < 2) throw MustFix{{size.letter}, first_refusal};
  return trials;
}

}  // namespace

FlexibleProgram open_sizes(const std::vector<NamedSize>& sizes, const Lower& lower) {
  const auto first = std::make_shared<const Program>(lower(sizes[0].letter, sizes[0].value));
  std::vector<Trial> trials{{.program = first}};
  std::map<char, std::string> fixed;
  const auto fix = [&](const MustFix& cause) {
    for (const char letter : cause.letters) fixed.emplace(letter, cause.reason);
    std::erase_if(trials, [&](const Trial& trial) { return fixed.contains(trial.letter); });
  };
  for (const NamedSize& size : sizes) {
    try {
      std::ranges::move(trials_of(size, *first, lower), std::back_inserter(trials));
    } catch (const MustFix& cause) {
      fix(cause);
    }
  }
  for (;;) {  // Each failure fixes a size, and with all of them fixed, nothing can fail.
    std::vector<NamedSize> open = sizes;
    std::erase_if(open, [&](const NamedSize& size) { return fixed.contains(size.letter); });
    try {
      return {*first, derive_formulas(trials, open), fixed};
    } catch (const MustFix& cause) {
      fix(cause);
    }
  }
}

}  // namespace netc::onnx
