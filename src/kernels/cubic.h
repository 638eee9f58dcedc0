#pragma once

namespace netc::kernels {

// Keys' cubic convolution kernel with a = -0.75, as PyTorch has it, within one pixel and from one to two.
template <class T>
[[gnu::always_inline]] inline T cubic_near(T distance) {
  return (T(1.25F) * distance - T(2.25F)) * distance * distance + T(1.F);
}
template <class T>
[[gnu::always_inline]] inline T cubic_far(T distance) {
  return ((T(-.75F) * distance + T(3.75F)) * distance - T(6.F)) * distance + T(3.F);
}

}  // namespace netc::kernels
