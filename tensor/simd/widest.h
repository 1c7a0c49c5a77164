// Has the compiler vectorize a plain loop for the processor that runs it.
#ifndef ASSAY_TENSOR_SIMD_WIDEST_H_
#define ASSAY_TENSOR_SIMD_WIDEST_H_

#include "tensor/simd/dispatch.h"

namespace assay::simd {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx512f,avx512dq,avx512vl"), gnu::flatten]] auto WithAvx512(Loop loop) {
  return loop();
}

template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] auto WithAvx2(Loop loop) {
  return loop();
}
#endif

// Gives `loop()`. Capture by value, so that the compiler knows that stores leave the captures
// alone. Nothing is fused or reordered, so the result is the same on every processor.
template <typename Loop>
auto InWidestVectors(const Loop& loop) {
#ifdef __x86_64__
  const InstructionSet set = ActiveInstructionSet();
  if (set == InstructionSet::kAvx512) return WithAvx512(loop);
  if (set == InstructionSet::kAvx2) return WithAvx2(loop);
#endif
  return loop();
}

}  // namespace assay::simd

#endif  // ASSAY_TENSOR_SIMD_WIDEST_H_
