#include "tensor/simd/compare.h"

#include <algorithm>
#include <limits>

#include "tensor/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/simd/compare.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include "tensor/simd/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// For a whole number of vectors.
template <typename D>
HWY_INLINE double WorstOfVectors(D d, const double* got, const double* expected,
                                 const double* bounds, int64_t count, double relative,
                                 double absolute) {
  const auto infinity = Set(d, std::numeric_limits<double>::infinity());
  auto worst = Zero(d);
  for (int64_t i = 0; i < count; i += Lanes(d)) {
    const auto wanted = LoadU(d, expected + i);
    const auto bound = LoadU(d, bounds + i);
    // A value that is not finite makes the error, and so the ratio, infinite or NaN.
    const auto error = Abs(Sub(LoadU(d, got + i), wanted));
    const auto allowed =
        Add(Add(bound, Mul(Set(d, relative), Add(Abs(wanted), bound))), Set(d, absolute));
    const auto both_zero = And(Eq(error, Zero(d)), Eq(allowed, Zero(d)));
    const auto ratio = IfThenZeroElse(both_zero, Abs(Div(error, allowed)));
    worst = Max(worst, IfThenElse(Lt(ratio, infinity), ratio, infinity));
  }
  return GetLane(MaxOfLanes(d, worst));
}

double WorstErrorRatio(const double* got, const double* expected, const double* bounds,
                       int64_t count, double relative, double absolute) {
  const hn::ScalableTag<double> d;
  const int64_t whole = count - count % Lanes(d);
  return std::max(WorstOfVectors(d, got, expected, bounds, whole, relative, absolute),
                  WorstOfVectors(hn::CappedTag<double, 1>(), got + whole, expected + whole,
                                 bounds + whole, count - whole, relative, absolute));
}

}  // namespace assay::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::simd {

double WorstErrorRatio(const double* got, const double* expected, const double* bounds,
                       int64_t count, double relative, double absolute) {
  return ASSAY_SIMD(WorstErrorRatio)(got, expected, bounds, count, relative, absolute);
}

}  // namespace assay::simd
#endif
