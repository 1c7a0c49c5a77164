#include "runner/guards/float_env.h"

namespace assay::runner {
namespace {

// The fields of FPCR.
constexpr auto kControls = std::to_array<FloatControl>({
    {3 << 22, "the rounding mode", {"to nearest", "upward", "downward", "toward zero"}},
    {1 << 24, "flush-to-zero", {"off", "on"}},
    {1 << 19, "flush-to-zero for float16", {"off", "on"}},
    {1 << 0, "denormals-are-zero", {"off", "on"}},
    {1 << 25, "default-NaN mode", {"off", "on"}},
    {1 << 26, "the alternative half-precision format", {"off", "on"}},
    {0x9f00, "the exception masks"},
    {0x2006, "the alternative floating-point behaviours"},
});

}  // namespace

FloatEnv DefaultFloatEnv() { return FloatEnv{0}; }

FloatEnv DirectedFloatEnv(bool upward) { return FloatEnv{upward ? 1U << 22 : 2U << 22}; }

FloatEnv CurrentFloatEnv() {
  uint64_t fpcr = 0;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return FloatEnv{fpcr};
}

std::span<const FloatControl> FloatControls() { return kControls; }

void internal::WriteFloatEnv(FloatEnv env) {
  asm volatile("msr fpsr, xzr; msr fpcr, %0" : : "r"(static_cast<uint64_t>(env)));
}

}  // namespace assay::runner
