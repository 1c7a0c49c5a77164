// Run-time choice among the instruction sets that vector code is compiled for. Include it before
// any of Highway's headers.
//
// Highway's own dispatch needs its shared library, which calibrates a timer for about 7 ms in every
// process that loads it.
#ifndef ASSAY_TENSOR_SIMD_DISPATCH_H_
#define ASSAY_TENSOR_SIMD_DISPATCH_H_

#include <cstdint>

// Leaves AVX-512, AVX2 and the compiler's baseline. On x86, better targets have lower bits.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

// The best version of a function in HWY_NAMESPACE.
#define ASSAY_SIMD(function)                                                       \
  ::assay::simd::Choose(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                        HWY_CHOOSE_AVX3(function))

namespace assay::simd {

enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

// The best that this processor has.
InstructionSet SupportedInstructionSet();
InstructionSet ActiveInstructionSet();
// For tests. `set` must be no better than the supported one.
void UseInstructionSet(InstructionSet set);

// A version that was not compiled is null.
template <typename Function>
Function* Choose(Function* baseline, decltype(baseline) avx2, decltype(baseline) avx512) {
  const InstructionSet set = ActiveInstructionSet();
  if (set >= InstructionSet::kAvx512 && avx512 != nullptr) return avx512;
  return set >= InstructionSet::kAvx2 && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace assay::simd

#endif  // ASSAY_TENSOR_SIMD_DISPATCH_H_
