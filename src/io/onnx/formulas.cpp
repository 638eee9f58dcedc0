// Most extents follow exactly from a primitive's operands: a convolution's length, a sum of parts, the rest of a
// reshape. The others are a lowering's choice, such as where a slice starts. A lowering takes those from the extents of
// its node's tensors, times or plus a constant, so each lies on a line, which two trials determine and the others
// check. Last, every formula must give every trial's extent.

#include "io/onnx/formulas.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <span>

#include "base/text.h"

namespace netc::onnx {
namespace {

class Deriver {
 public:
  Deriver(const std::vector<Trial>& trials, const std::vector<NamedSize>& sizes)
      : trials_(trials), program_(*trials[0].program) {
    for (const NamedSize& size : sizes) {
      const Extent named = algebra().size(size.letter, in_each([&](const Trial& trial) {
                                            return trial.letter == size.letter ? trial.value : size.value;
                                          }));
      for (const auto& place : size.places) named_[place] = named;
    }
  }

  Formulas run() {
    for (; value_ < std::ssize(program_.instructions); ++value_) {
      if (value_ == 0 || instruction().node != program_.instructions[value_ - 1].node) enter_node();
      result_.shapes.push_back(
          std::visit([&](const auto& primitive) { return shape(primitive); }, instruction().primitive));
      for (int axis = 0; axis < rank(); ++axis) check(result_.shapes.back()[axis], extents_at(axis));
      // A slice's length lies on a line of a term in sight. As a term of its own, it would only rival that one.
      if (!is_any_of<prim::Slice>(instruction().primitive)) note_terms(value_);
    }
    for (const auto& [node, value, axis] : program_.deciding_extents) {
      const Extent extent = result_.shapes[value][axis];
      if (extent.is_fixed()) continue;
      throw MustFix{algebra().letters(extent),
                    formatted("`{}` chooses what to compute by the extent of its axis {}", program_.nodes[node], axis)};
    }
    return std::move(result_);
  }

 private:
  Algebra& algebra() { return result_.algebra; }
  [[nodiscard]] const Instruction& instruction() const { return program_.instructions[value_]; }
  [[nodiscard]] int rank() const { return static_cast<int>(instruction().type.shape.size()); }
  [[nodiscard]] const Extents& operand(std::size_t index) const {
    return result_.shapes[instruction().operands[index]];
  }
  /// How much larger the result is than `times` the first operand, in the first trial.
  [[nodiscard]] Index growth(int axis, Index times = 1) const {
    return instruction().type.shape[axis] - times * program_.type(instruction().operands[0]).shape[axis];
  }

  Shape in_each(const auto& number_in) const {
    Shape numbers;
    for (const Trial& trial : trials_) numbers.push_back(number_in(trial));
    return numbers;
  }

  [[nodiscard]] Shape extents_at(int axis) const {
    return in_each([&](const Trial& trial) { return trial.program->type(value_).shape[axis]; });
  }

  /// The sizes whose trials change a number.
  [[nodiscard]] std::string movers_of(const Shape& numbers) const {
    std::set<char> letters;
    for (std::size_t trial = 1; trial < numbers.size(); ++trial) {
      if (numbers[trial] != numbers[0]) letters.insert(trials_[trial].letter);
    }
    return {letters.begin(), letters.end()};
  }

  [[noreturn]] void give_up(const std::string& letters) const {
    throw MustFix{letters, formatted("netc cannot tell how the shapes in `{}` follow from it",
                                     instruction().node < 0 ? "input" : program_.nodes[instruction().node])};
  }

  void check(Extent extent, const Shape& numbers) {
    const std::string letters = algebra().letters(extent);
    const std::string movers = movers_of(numbers);
    for (std::size_t trial = 0; trial < numbers.size(); ++trial) {
      if (algebra().value(extent, trial) != numbers[trial]) give_up(letters + movers);
    }
    // An extent that the trials failed to move would let a later choice pass for a constant.
    if (movers != letters) give_up(letters);
  }

  void enter_node() {
    in_sight_.clear();
    for (const Instruction& later : std::span(program_.instructions).subspan(value_)) {
      if (later.node != instruction().node) break;
      for (const ValueId read : later.operands) {
        if (read < value_) note_terms(read);
      }
    }
  }

  void note_terms(ValueId value) {
    for (const Extent extent : result_.shapes[value]) {
      if (!extent.is_fixed()) in_sight_.insert(extent.term);
    }
  }

  /// (rise * term + offset) / run, if that gives the numbers.
  std::optional<Extent> line_through(const Shape& numbers, int term) {
    const Shape xs = algebra().terms()[term].values;
    const auto other = std::ranges::find_if(xs, [&](Index x) { return x != xs[0]; }) - xs.begin();
    if (other == std::ssize(xs)) return {};
    const Index unit = std::gcd(numbers[other] - numbers[0], xs[other] - xs[0]) * (xs[other] < xs[0] ? -1 : 1);
    const Index rise = (numbers[other] - numbers[0]) / unit;
    const Index run = (xs[other] - xs[0]) / unit;
    for (std::size_t trial = 0; trial < xs.size(); ++trial) {
      if (__int128_t{numbers[trial] - numbers[0]} * run != __int128_t{xs[trial] - xs[0]} * rise) return {};
    }
    return algebra().quotient(Algebra::of(term) * rise + (numbers[0] * run - xs[0] * rise), run);
  }

  /// A number that a lowering chose. Terms that agree in every trial might still differ at some size, so only one may
  /// fit.
  Extent chosen(const Shape& numbers) {
    const std::string movers = movers_of(numbers);
    if (movers.empty()) return numbers[0];
    std::set<Extent> lines;
    const auto fit = [&](int term) {
      if (const std::optional<Extent> line = line_through(numbers, term)) lines.insert(*line);
    };
    for (const int term : in_sight_) fit(term);
    // Inference may have brought it from another branch, as for `constant()`.
    const int others = lines.empty() ? static_cast<int>(algebra().terms().size()) : 0;
    for (int term = 0; term < others; ++term) fit(term);
    if (lines.size() != 1) give_up(movers);
    return *lines.begin();
  }

  Extents chosen_shape() {
    Extents extents;
    for (int axis = 0; axis < rank(); ++axis) extents.push_back(chosen(extents_at(axis)));
    return extents;
  }

  /// How many times a window fits, with `padding` at both ends together.
  Extent windows(Extent extent, Index reach, Index stride, Index padding) {
    return algebra().quotient(extent + (padding - reach + stride), stride);
  }

  // The shape of each primitive's result.

  Extents shape(const prim::Input& input) {
    Extents extents;
    for (int axis = 0; axis < rank(); ++axis) {
      const auto named = named_.find({input.port, axis});
      extents.push_back(named != named_.end() ? named->second : chosen(extents_at(axis)));
    }
    return extents;
  }

  Extents shape(const prim::Weight& /*weight*/) { return chosen_shape(); }
  Extents shape(const prim::Literal& /*literal*/) { return chosen_shape(); }
  Extents shape(const prim::Broadcast& /*broadcast*/) { return chosen_shape(); }

  Extents shape(const prim::Reshape& /*reshape*/) {
    std::vector<int> varying;
    for (int axis = 0; axis < rank(); ++axis) {
      if (!movers_of(extents_at(axis)).empty()) varying.push_back(axis);
    }
    if (varying.size() != 1) return chosen_shape();
    const Shape& first = instruction().type.shape;
    Extents extents(first.begin(), first.end());
    extents[varying[0]] = algebra().quotient(algebra().product(operand(0)), element_count(first) / first[varying[0]]);
    return extents;
  }

  Extents shape(const prim::Permute& permute) {
    Extents extents;
    for (const int axis : permute.axes) extents.push_back(operand(0)[axis]);
    return extents;
  }

  Extents shape(const prim::Slice& slice) {
    result_.starts[value_] = chosen(in_each([&](const Trial& trial) {
      return std::get<prim::Slice>(trial.program->instructions[value_].primitive).start;
    }));
    Extents extents = operand(0);
    extents[slice.axis] = chosen(extents_at(slice.axis));
    return extents;
  }

  Extents shape(const prim::Concat& concat) {
    Extents extents = operand(0);
    for (std::size_t part = 1; part < instruction().operands.size(); ++part) {
      extents[concat.axis] = algebra().sum(extents[concat.axis], operand(part)[concat.axis]);
    }
    return extents;
  }

  Extents shape(const prim::Pad& /*pad*/) {
    Extents extents = operand(0);
    for (int axis = 0; axis < rank(); ++axis) extents[axis] = extents[axis] + growth(axis);
    return extents;
  }

  Extents shape(const prim::Map& /*map*/) {
    Extents extents(rank(), 1);
    for (std::size_t index = 0; index < instruction().operands.size(); ++index) {
      std::transform(operand(index).rbegin(), operand(index).rend(), extents.rbegin(), extents.rbegin(),
                     [&](Extent x, Extent y) { return algebra().maximum(x, y); });
    }
    return extents;
  }

  Extents shape(const prim::Cast& /*cast*/) { return operand(0); }
  Extents shape(const prim::Normalize& /*norm*/) { return operand(0); }
  Extents shape(const prim::Route& /*route*/) { return operand(0); }
  Extents shape(const prim::Scan& /*scan*/) { return operand(2); }

  Extents shape(const prim::Reduce& reduce) {
    Extents extents = operand(0);
    for (const int axis : reduce.axes) extents[axis] = 1;
    return extents;
  }

  Extents shape(const prim::MatMul& /*matmul*/) {
    Extents extents = operand(0);
    extents.back() = operand(1).back();
    return extents;
  }

  Extents shape(const prim::Attention& /*attention*/) {
    Extents extents = operand(0);
    extents.back() = operand(2).back();
    return extents;
  }

  Extents shape(const prim::Conv& conv) {
    Extents extents = operand(0);
    extents[1] = instruction().type.shape[1];
    for (int axis = 2; axis < rank(); ++axis) {
      const int side = axis + 2 - rank();
      const Index stride = conv.stride[side];
      const Index reach = conv.dilation[side] * (operand(1)[axis].offset - 1) + 1;
      if (extents[axis].is_fixed()) {
        extents[axis] = instruction().type.shape[axis];
      } else if (conv.transposed) {
        extents[axis] = extents[axis] * stride + growth(axis, stride);
      } else {
        extents[axis] = windows(extents[axis], reach, stride, conv.padding[side] * (conv.causal ? 1 : 2));
      }
    }
    return extents;
  }

  Extents shape(const prim::Pool& pool) {
    Extents extents = operand(0);
    for (const int side : {0, 1}) {
      Extent& extent = extents[2 + side];
      extent = pool.kind == prim::Pool::Adaptive || extent.is_fixed()
                   ? chosen(extents_at(2 + side))
                   : windows(extent, pool.window[side], pool.stride[side], 2 * pool.padding[side]);
    }
    return extents;
  }

  Extents shape(const prim::Gather& gather) {
    const auto is_batched = [&](ValueId value) { return program_.type(value).batched; };
    const int shared_axes = std::ranges::all_of(instruction().operands, is_batched) ? 1 : 0;
    Extents extents = operand(0);
    extents.insert(extents.erase(extents.begin() + gather.axis), operand(1).begin() + shared_axes, operand(1).end());
    return extents;
  }

  Extents shape(const prim::Sample& /*sample*/) {
    const Extents& image = operand(0);
    if (instruction().operands.size() == 2) return {image[0], image[1], operand(1)[1], operand(1)[2]};
    return {image[0], image[1], chosen(extents_at(2)), chosen(extents_at(3))};
  }

  const std::vector<Trial>& trials_;
  const Program& program_;
  std::map<std::pair<int, int>, Extent> named_;  ///< By input and axis.
  Formulas result_;
  ValueId value_ = 0;
  std::set<int> in_sight_;  ///< The terms of what the present node reads, and of what it has made so far.
};

}  // namespace

Formulas derive_formulas(const std::vector<Trial>& trials, const std::vector<NamedSize>& sizes) {
  return sizes.empty() ? fixed_formulas(*trials[0].program) : Deriver(trials, sizes).run();
}

Formulas fixed_formulas(const Program& program) {
  Formulas formulas;
  for (ValueId value = 0; value < std::ssize(program.instructions); ++value) {
    const Instruction& instruction = program.instructions[value];
    formulas.shapes.emplace_back(instruction.type.shape.begin(), instruction.type.shape.end());
    if (const auto* slice = std::get_if<prim::Slice>(&instruction.primitive)) formulas.starts[value] = slice->start;
  }
  return formulas;
}

}  // namespace netc::onnx
