#include "engine/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace netc::engine {
namespace {

#if defined(__x86_64__)
// MXCSR with FTZ, DAZ and every exception masked. Its rounding bits are zero: to the nearest.
constexpr std::uint64_t kKernelMode = 0x9FC0;
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
// FPCR with FZ. Its rounding bits and the bits that enable traps are zero.
constexpr std::uint64_t kKernelMode = 1 << 24;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

}  // namespace

KernelFloatMode::KernelFloatMode() : saved_(float_mode()) { set_float_mode(kKernelMode); }
KernelFloatMode::~KernelFloatMode() { set_float_mode(saved_); }

}  // namespace netc::engine
