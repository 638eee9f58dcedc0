#include "program/evaluate_spatial.h"

#include <algorithm>
#include <cmath>

#include "program/functions.h"

namespace netc::reference {
namespace {

/// The last axes of a [B, C, H, W] or [B, C, W] array.
struct Plane {
  Index height;
  Index width;

  explicit Plane(const Array& array)
      : height(array.shape.size() == 4 ? array.shape[2] : 1), width(array.shape.back()) {}
  [[nodiscard]] Index size() const { return height * width; }
  [[nodiscard]] bool holds(Index y, Index x) const { return y >= 0 && y < height && x >= 0 && x < width; }
};

/// Adds what one input channel gives to one output channel.
void convolve_plane(const prim::Conv& conv, const double* source, Plane from, const double* taps, Plane kernel,
                    double* target, Plane to) {
  const Plane coarse = conv.transposed ? from : to;
  const Plane fine = conv.transposed ? to : from;
  for (Index at = 0; at < coarse.size(); ++at) {
    const Index top = at / coarse.width * conv.stride[0] - conv.padding[0];
    const Index left = at % coarse.width * conv.stride[1] - conv.padding[1];
    for (Index tap = 0; tap < kernel.size(); ++tap) {
      const Index y = top + tap / kernel.width * conv.dilation[0];
      const Index x = left + tap % kernel.width * conv.dilation[1];
      if (!fine.holds(y, x)) continue;
      const Index other = y * fine.width + x;
      target[conv.transposed ? other : at] += taps[tap] * source[conv.transposed ? at : other];
    }
  }
}

struct Range {
  Index first;
  Index last;
};

Range window_of(const prim::Pool& pool, int axis, Index at, Index from, Index to) {
  if (pool.kind == prim::Pool::Adaptive) return {at * from / to, ceil_div((at + 1) * from, to)};
  const Index first = at * pool.stride[axis] - pool.padding[axis];
  return {std::max<Index>(first, 0), std::min(first + pool.window[axis], from)};
}

/// Where a coordinate outside the image is read from.
double fold_inside(const prim::Sample& sample, double at, Index extent) {
  const auto last = static_cast<double>(extent - 1);
  if (sample.outside == prim::Sample::Zeros) return at;
  if (sample.outside == prim::Sample::Reflection && extent > 1) {
    const double low = sample.align_corners ? 0 : -0.5;
    const double span = last - 2 * low;
    at = low + span - std::abs(std::fmod(std::abs(at - low), 2 * span) - span);
  }
  return std::clamp(at, 0.0, last);
}

/// Keys' cubic convolution, with PyTorch's constant.
double cubic(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return ((kA * distance - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

struct Tap {
  Index index;
  double weight;
};

std::vector<Tap> taps_at(const prim::Sample& sample, double at, Index extent) {
  std::vector<Tap> taps;
  const auto add = [&](double index, double weight) {
    if (index >= 0 && index < static_cast<double>(extent)) taps.push_back({static_cast<Index>(index), weight});
  };
  if (sample.mode != prim::Sample::Bicubic) at = fold_inside(sample, at, extent);
  const double below = std::floor(at);
  if (sample.mode == prim::Sample::Nearest) {
    add(std::nearbyint(at), 1);
  } else if (sample.mode == prim::Sample::Bilinear) {
    add(below, below + 1 - at);
    add(below + 1, at - below);
  } else {
    for (const double index : {below - 1, below, below + 1, below + 2}) {
      add(fold_inside(sample, index, extent), cubic(std::abs(at - index)));
    }
  }
  return taps;
}

double from_grid(const prim::Sample& sample, double unit, Index extent) {
  const auto size = static_cast<double>(extent);
  return sample.align_corners ? (unit + 1) / 2 * (size - 1) : ((unit + 1) * size - 1) / 2;
}

double from_resized(const prim::Sample& sample, Index at, Index from, Index to) {
  const auto ratio = [](Index a, Index b) { return static_cast<double>(a) / static_cast<double>(b); };
  if (sample.mode == prim::Sample::Nearest) return std::floor(ratio(at * from, to));
  if (sample.align_corners) return to == 1 ? 0 : ratio(at * (from - 1), to - 1);
  return ratio((2 * at + 1) * from, 2 * to) - 0.5;
}

}  // namespace

void compute(const prim::Conv& conv, Operands in, Array& out) {
  const Plane from(*in[0]);
  const Plane kernel(*in[1]);
  const Plane to(out);
  const Index inputs = in[0]->shape[1] / conv.groups;
  const Index outputs = out.shape[1] / conv.groups;
  for (Index plane = 0; plane < out.shape[0] * out.shape[1]; ++plane) {
    const Index group = plane / outputs % conv.groups;
    const Index o = plane % outputs;
    for (Index i = 0; i < inputs; ++i) {
      const Index filter = group * inputs * outputs + (conv.transposed ? i * outputs + o : o * inputs + i);
      convolve_plane(conv, &in[0]->values[(plane / outputs * inputs + i) * from.size()], from,
                     &in[1]->values[filter * kernel.size()], kernel, &out.values[plane * to.size()], to);
    }
  }
}

void compute(const prim::Pool& pool, Operands in, Array& out) {
  const Plane from(*in[0]);
  const Plane to(out);
  for (Index at = 0; at < std::ssize(out.values); ++at) {
    const Range rows = window_of(pool, 0, at / to.width % to.height, from.height, to.height);
    const Range columns = window_of(pool, 1, at % to.width, from.width, to.width);
    double sum = 0;
    double top = -HUGE_VAL;
    for (Index y = rows.first; y < rows.last; ++y) {
      for (Index x = columns.first; x < columns.last; ++x) {
        const double value = in[0]->values[at / to.size() * from.size() + y * from.width + x];
        sum += value;
        top = larger(top, value);
      }
    }
    const Index count = pool.kind == prim::Pool::Average ? pool.window[0] * pool.window[1]
                                                         : (rows.last - rows.first) * (columns.last - columns.first);
    out.values[at] = pool.kind == prim::Pool::Max ? top : sum / static_cast<double>(count);
  }
}

void compute(const prim::Sample& sample, Operands in, Array& out) {
  const Plane from(*in[0]);
  const Plane to(out);
  const Index channels = out.shape[1];
  const bool has_grid = in.size() == 2;
  for (Index point = 0; point < out.shape[0] * to.size(); ++point) {
    const Index at = point % to.size();
    const double y = has_grid ? from_grid(sample, in[1]->values[2 * point + 1], from.height)
                              : from_resized(sample, at / to.width, from.height, to.height);
    const double x = has_grid ? from_grid(sample, in[1]->values[2 * point], from.width)
                              : from_resized(sample, at % to.width, from.width, to.width);
    const std::vector<Tap> columns = taps_at(sample, x, from.width);
    for (const Tap& row : taps_at(sample, y, from.height)) {
      for (const Tap& column : columns) {
        for (Index channel = 0; channel < channels; ++channel) {
          const Index plane = point / to.size() * channels + channel;
          out.values[plane * to.size() + at] +=
              row.weight * column.weight * in[0]->values[plane * from.size() + row.index * from.width + column.index];
        }
      }
    }
  }
}

}  // namespace netc::reference
