// A vector loop over any number of elements. Highway compiles it once for each instruction set.
#if defined(ASSAY_TENSOR_SIMD_LOOP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ASSAY_TENSOR_SIMD_LOOP_INL_H_
#undef ASSAY_TENSOR_SIMD_LOOP_INL_H_
#else
#define ASSAY_TENSOR_SIMD_LOOP_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace assay::simd::HWY_NAMESPACE {

// Calls `body(tag, i)` for whole vectors of T, and then for each element that is left.
template <typename T, typename Body>
HWY_INLINE void ForEachVector(int64_t count, Body body) {
  const hwy::HWY_NAMESPACE::ScalableTag<T> whole;
  const auto lanes = static_cast<int64_t>(Lanes(whole));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) body(whole, i);
  for (; i < count; ++i) body(hwy::HWY_NAMESPACE::CappedTag<T, 1>(), i);
}

}  // namespace assay::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ASSAY_TENSOR_SIMD_LOOP_INL_H_
