#include "tensor/simd/dispatch.h"

#include <atomic>

namespace assay::simd {
namespace {

std::atomic<InstructionSet>& Active() {
  static std::atomic<InstructionSet> active = SupportedInstructionSet();
  return active;
}

}  // namespace

InstructionSet SupportedInstructionSet() {
#ifdef __x86_64__
  // What Highway compiles each target with.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("f16c") &&
                    __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx2) return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
#endif
  return InstructionSet::kBaseline;
}

InstructionSet ActiveInstructionSet() { return Active().load(std::memory_order_relaxed); }

void UseInstructionSet(InstructionSet set) { Active() = set; }

}  // namespace assay::simd
