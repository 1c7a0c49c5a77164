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

template <typename D>
HWY_INLINE hn::Vec<D> AllowedError(D d, hn::Vec<D> wanted, hn::Vec<D> bound, double relative,
                                   double absolute) {
  return Add(Add(bound, Mul(Set(d, relative), Add(Abs(wanted), bound))), Set(d, absolute));
}

// For a whole number of vectors.
template <typename D>
HWY_INLINE double WorstOfVectors(D d, const double* got, const double* expected,
                                 const double* bounds, int64_t count, double relative,
                                 double absolute) {
  const auto infinity = Set(d, std::numeric_limits<double>::infinity());
  auto worst = Zero(d);
  for (int64_t i = 0; i < count; i += Lanes(d)) {
    const auto wanted = LoadU(d, expected + i);

    // A value that is not finite makes the error, and so the ratio, infinite or NaN.
    const auto error = Abs(Sub(LoadU(d, got + i), wanted));
    const auto allowed = AllowedError(d, wanted, LoadU(d, bounds + i), relative, absolute);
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

template <typename D>
HWY_INLINE double SharesOfVectors(D d, const double* got, const double* expected,
                                  const double* bounds, const double* chances, int64_t count,
                                  double relative, double absolute) {
  auto sum = Zero(d);
  for (int64_t i = 0; i < count; i += Lanes(d)) {
    const auto wanted = LoadU(d, expected + i);
    const auto chance = LoadU(d, chances + i);
    const auto allowed = AllowedError(d, wanted, LoadU(d, bounds + i), relative, absolute);
    const auto share = Div(Sub(Abs(Sub(LoadU(d, got + i), wanted)), Sub(allowed, chance)), chance);
    // Past its whole allowance, an element has failed by itself, or was flushed.
    const auto counts = And(Gt(share, Zero(d)), Le(share, Set(d, 1)));
    sum = Add(sum, IfThenElseZero(counts, Mul(share, share)));
  }
  return GetLane(SumOfLanes(d, sum));
}

double SumOfSquaredShares(const double* got, const double* expected, const double* bounds,
                          const double* chances, int64_t count, double relative, double absolute) {
  const hn::ScalableTag<double> d;
  const int64_t whole = count - count % Lanes(d);
  return SharesOfVectors(d, got, expected, bounds, chances, whole, relative, absolute) +
         SharesOfVectors(hn::CappedTag<double, 1>(), got + whole, expected + whole, bounds + whole,
                         chances + whole, count - whole, relative, absolute);
}

}  // namespace assay::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::simd {

double WorstErrorRatio(const double* got, const double* expected, const double* bounds,
                       int64_t count, double relative, double absolute) {
  return ASSAY_SIMD(WorstErrorRatio)(got, expected, bounds, count, relative, absolute);
}

double SumOfSquaredShares(const double* got, const double* expected, const double* bounds,
                          const double* chances, int64_t count, double relative, double absolute) {
  return ASSAY_SIMD(SumOfSquaredShares)(got, expected, bounds, chances, count, relative, absolute);
}

}  // namespace assay::simd
#endif
