#include "program/evaluator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "base/diagnostic.h"
#include "program/evaluate_sequence.h"
#include "program/evaluate_spatial.h"
#include "program/functions.h"

namespace netc {
namespace reference {
namespace {

using Offsets = std::array<Index, 3>;

/// Calls `visit` for each element of `shape` in row-major order, with its offset under each of up to three strides.
template <class Visit>
void walk(const Shape& shape, const std::vector<Strides>& strides, Visit visit) {
  const auto step = [&](Offsets& offsets, std::size_t axis, Index count) {
    for (std::size_t i = 0; i < strides.size(); ++i) offsets[i] += count * strides[i][axis];
  };
  Offsets offsets{};
  Shape position(shape.size());
  for (Index left = element_count(shape); left > 0; --left) {
    visit(offsets);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      step(offsets, axis, 1);
      if (++position[axis] < shape[axis]) break;
      step(offsets, axis, -shape[axis]);
      position[axis] = 0;
    }
  }
}

Strides broadcast_strides(const Shape& from, const Shape& to) {
  Strides strides = row_major_strides(from);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

void copy_view(const double* source, const Strides& strides, Array& out) {
  double* next = out.values.data();
  walk(out.shape, {strides}, [&](const Offsets& at) { *next++ = source[at[0]]; });
}

Index count_between(const Shape& shape, std::size_t first, std::size_t last) {
  return std::accumulate(shape.data() + first, shape.data() + last, Index{1}, std::multiplies<>());
}

/// The flat indices of a row-major array in lines: a line runs over `axes`, the first of them cut into `groups`.
struct Lines {
  std::vector<Index> starts;
  std::vector<Index> steps;

  Lines(const Shape& shape, const std::vector<int>& axes, Index groups) {
    Shape outer = shape;
    Shape inner(shape.size(), 1);
    for (const int axis : axes) std::swap(outer[axis], inner[axis]);
    Strides strides = row_major_strides(shape);
    outer[axes[0]] = groups;
    inner[axes[0]] /= groups;
    walk(inner, {strides}, [&](const Offsets& at) { steps.push_back(at[0]); });
    strides[axes[0]] *= inner[axes[0]];
    walk(outer, {strides}, [&](const Offsets& at) { starts.push_back(at[0]); });
  }

  void read(const Array& array, Index start, std::vector<double>& line) const {
    line.clear();
    for (const Index step : steps) line.push_back(array.values[start + step]);
  }
};

double sum_of(const std::vector<double>& line) { return std::accumulate(line.begin(), line.end(), 0.0); }

void normalize_line(const prim::Normalize& norm, std::vector<double>& line) {
  if (norm.kind == prim::Normalize::Softmax) return softmax(line);
  const auto size = static_cast<double>(line.size());
  if (norm.kind == prim::Normalize::Standard) {
    const double mean = sum_of(line) / size;
    for (double& value : line) value -= mean;
  }
  const double squares = std::inner_product(line.begin(), line.end(), line.begin(), 0.0);
  const double divisor =
      norm.kind == prim::Normalize::L2 ? larger(std::sqrt(squares), norm.eps) : std::sqrt(squares / size + norm.eps);
  for (double& value : line) value /= divisor;
}

double reduce_line(prim::Reduce::Kind kind, const std::vector<double>& line) {
  switch (kind) {
    case prim::Reduce::Sum: return sum_of(line);
    case prim::Reduce::Mean: return sum_of(line) / static_cast<double>(line.size());
    case prim::Reduce::Max: return std::accumulate(line.begin(), line.end(), -HUGE_VAL, larger);
    case prim::Reduce::ArgMax: break;
  }
  return static_cast<double>(std::max_element(line.begin(), line.end()) - line.begin());
}

/// Visits a primitive, and fills `out`, which has its shape and is all zeros.
struct Evaluation {
  Operands in;
  Array& out;
  const Type& type;
  Index batch;

  void operator()(const prim::Input& /*input*/) const { throw std::logic_error("an input cannot be computed"); }
  void operator()(const prim::Weight& /*weight*/) const { throw std::logic_error("a weight cannot be computed"); }
  void operator()(const prim::Reshape& /*reshape*/) const { out.values = in[0]->values; }
  void operator()(const prim::Cast& /*cast*/) const { out = to_array(to_tensor(*in[0], type.dtype)); }

  void operator()(const prim::Literal& literal) const {
    Index index = 0;
    for (double& value : out.values) value = literal.element(index++);
  }

  void operator()(const prim::Permute& permute) const {
    const Strides before = row_major_strides(in[0]->shape);
    Strides after;
    for (const int axis : permute.axes) after.push_back(before[axis]);
    copy_view(in[0]->values.data(), after, out);
  }

  void operator()(const prim::Slice& slice) const {
    const Strides strides = row_major_strides(in[0]->shape);
    const Index start = slice.start * (type.batched && slice.axis == 0 ? batch : 1);
    copy_view(in[0]->values.data() + start * strides[slice.axis], strides, out);
  }

  void operator()(const prim::Broadcast& /*broadcast*/) const {
    copy_view(in[0]->values.data(), broadcast_strides(in[0]->shape, out.shape), out);
  }

  void operator()(const prim::Concat& concat) const {
    double* next = out.values.data();
    for (Index row = 0; row < count_between(out.shape, 0, concat.axis); ++row) {
      for (const Array* part : in) {
        const Index length = count_between(part->shape, concat.axis, part->shape.size());
        next = std::copy_n(part->values.data() + row * length, length, next);
      }
    }
  }

  void operator()(const prim::Pad& pad) const {
    const Shape& shape = in[0]->shape;
    const Strides from = row_major_strides(shape);
    const Strides to = row_major_strides(out.shape);
    for (Index index = 0; index < std::ssize(out.values); ++index) {
      Index source = 0;
      bool is_margin = false;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Index at = index / to[axis] % out.shape[axis] - pad.before[axis];
        const Index last = shape[axis] - 1;
        const Index mirrored = last - std::abs(last - std::abs(at));
        source += from[axis] * (pad.mode == prim::Pad::Reflect ? mirrored : std::clamp<Index>(at, 0, last));
        is_margin |= at < 0 || at > last;
      }
      out.values[index] = is_margin && pad.mode == prim::Pad::Constant ? pad.value : in[0]->values[source];
    }
  }

  void operator()(const prim::Map& map) const {
    std::array<const double*, 3> values{};
    values.fill(in[0]->values.data());
    std::vector<Strides> strides;
    for (const Array* operand : in) {
      values[strides.size()] = operand->values.data();
      strides.push_back(broadcast_strides(operand->shape, out.shape));
    }
    double* next = out.values.data();
    walk(out.shape, strides,
         [&](const Offsets& at) { *next++ = apply(map, values[0][at[0]], values[1][at[1]], values[2][at[2]]); });
  }

  void operator()(const prim::Reduce& reduce) const {
    const Lines lines(in[0]->shape, reduce.axes, 1);
    std::vector<double> line;
    for (std::size_t i = 0; i < lines.starts.size(); ++i) {
      lines.read(*in[0], lines.starts[i], line);
      out.values[i] = reduce_line(reduce.kind, line);
    }
  }

  void operator()(const prim::Normalize& norm) const {
    const Lines lines(out.shape, norm.axes, norm.groups);
    std::vector<double> line;
    for (const Index start : lines.starts) {
      lines.read(*in[0], start, line);
      normalize_line(norm, line);
      for (std::size_t i = 0; i < line.size(); ++i) out.values[start + lines.steps[i]] = line[i];
    }
  }

  void operator()(const prim::MatMul& /*matmul*/) const {
    const Index depth = in[0]->shape.back();
    const Index width = out.shape.back();
    for (Index row = 0; row < std::ssize(out.values) / width; ++row) {
      const Index matrix = in[1]->shape.size() == 2 ? 0 : row / out.shape.end()[-2];
      for (Index k = 0; k < depth; ++k) {
        const double x = in[0]->values[row * depth + k];
        const double* y = &in[1]->values[(matrix * depth + k) * width];
        for (Index column = 0; column < width; ++column) out.values[row * width + column] += x * y[column];
      }
    }
  }

  void operator()(const prim::Gather& gather) const {
    const Shape& shape = in[0]->shape;
    const Index rows = count_between(shape, 0, gather.axis);
    const Index extent = shape[gather.axis];
    const Index length = count_between(shape, gather.axis + 1, shape.size());
    const Index picks = std::ssize(out.values) / (rows * length);
    const Index rows_per_list = rows / (std::ssize(in[1]->values) / picks);
    double* next = out.values.data();
    for (Index row = 0; row < rows; ++row) {
      for (Index pick = 0; pick < picks; ++pick) {
        const double id = in[1]->values[row / rows_per_list * picks + pick];
        if (id < 0 || id >= static_cast<double>(extent)) fail(Code::Data, "id {} is outside 0 to {}", id, extent - 1);
        next = std::copy_n(&in[0]->values[(row * extent + static_cast<Index>(id)) * length], length, next);
      }
    }
  }

  template <class Other>
  void operator()(const Other& primitive) const {
    compute(primitive, in, out);
  }
};

}  // namespace
}  // namespace reference

Array evaluate(const Instruction& instruction, Operands operands, Index batch) {
  Array out{instruction.type.shape};
  if (instruction.type.batched) out.shape[0] *= batch;
  out.values.resize(element_count(out.shape));
  if (!out.values.empty()) {
    std::visit(reference::Evaluation{operands, out, instruction.type, batch}, instruction.primitive);
  }
  return out;
}

std::vector<Array> evaluate(const Program& program, const WeightLoader& weights, std::span<const Array> inputs) {
  const Index batch = inputs.empty() ? 1 : inputs[0].shape[0] / program.type(program.inputs[0].value).shape[0];
  std::vector<Array> values;
  values.reserve(program.instructions.size());
  const std::vector<int> uses = use_counts(program);
  for (const Instruction& instruction : program.instructions) {
    if (uses[values.size()] == 0) {
      values.emplace_back();
    } else if (const auto* input = std::get_if<prim::Input>(&instruction.primitive)) {
      values.push_back(inputs[input->port]);
    } else if (const auto* weight = std::get_if<prim::Weight>(&instruction.primitive)) {
      values.push_back(to_array(to_row_major(weights(weight->index), instruction.type.dtype)));
    } else {
      std::vector<const Array*> operands;
      operands.reserve(instruction.operands.size());
      for (const ValueId operand : instruction.operands) operands.push_back(&values[operand]);
      values.push_back(evaluate(instruction, operands, batch));
    }
  }
  std::vector<Array> outputs;
  outputs.reserve(program.outputs.size());
  for (const Port& port : program.outputs) outputs.push_back(values[port.value]);
  return outputs;
}

}  // namespace netc
