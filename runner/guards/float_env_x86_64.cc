#include <xmmintrin.h>

#include "runner/guards/float_env.h"

namespace assay::runner {
namespace {

// MXCSR is the low half, and the x87 control word the high one.
constexpr uint64_t X87(uint64_t bits) { return bits << 32; }

constexpr uint32_t kMxcsrControls = 0xffc0;
constexpr uint16_t kX87Controls = 0x0f3f;

constexpr auto kControls = std::to_array<FloatControl>({
    {0x6000, "the rounding mode", {"to nearest", "downward", "upward", "toward zero"}},
    {0x8000, "flush-to-zero", {"off", "on"}},
    {0x0040, "denormals-are-zero", {"off", "on"}},
    {0x1f80, "the exception masks"},
    {X87(0x0c00), "the x87 rounding mode", {"to nearest", "downward", "upward", "toward zero"}},
    {X87(0x0300), "the x87 precision", {"single", "reserved", "double", "extended"}},
    {X87(0x003f), "the x87 exception masks"},
});

}  // namespace

FloatEnv DefaultFloatEnv() { return FloatEnv{0x1f80 | X87(0x033f)}; }

FloatEnv DirectedFloatEnv(bool upward) {
  const uint64_t mode = upward ? 0x4000 | X87(0x0800) : 0x2000 | X87(0x0400);
  return FloatEnv{static_cast<uint64_t>(DefaultFloatEnv()) | mode};
}

FloatEnv CurrentFloatEnv() {
  uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  return FloatEnv{(_mm_getcsr() & kMxcsrControls) | X87(x87 & kX87Controls)};
}

std::span<const FloatControl> FloatControls() { return kControls; }

void internal::WriteFloatEnv(FloatEnv env) {
  const auto bits = static_cast<uint64_t>(env);
  const auto x87 = static_cast<uint16_t>(bits >> 32);
  // A pending x87 exception that a kernel unmasked would fire on the load, so clear it first.
  asm volatile("fnclex; fldcw %0" : : "m"(x87));
  _mm_setcsr(static_cast<uint32_t>(bits));
}

}  // namespace assay::runner
