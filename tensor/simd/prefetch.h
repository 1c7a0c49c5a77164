// For loops that stream through memory which another process has just written.
#ifndef ASSAY_TENSOR_SIMD_PREFETCH_H_
#define ASSAY_TENSOR_SIMD_PREFETCH_H_

#include <cstdint>

namespace assay::simd {

// The processor's own prefetcher stops at the end of each page. Prefetching an unmapped page is
// safe.
[[gnu::always_inline]] inline void PrefetchNextPage(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not go past the end of its array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + 4096));
}

}  // namespace assay::simd

#endif  // ASSAY_TENSOR_SIMD_PREFETCH_H_
