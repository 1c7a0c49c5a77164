// The fast path of a value check.
#ifndef ASSAY_TENSOR_SIMD_COMPARE_H_
#define ASSAY_TENSOR_SIMD_COMPARE_H_

#include <cstdint>

namespace assay::simd {

// The greatest |got - expected| / (bound + relative * (|expected| + bound) + absolute), where 0 / 0
// counts as 0. It is +infinity if any ratio is NaN, or any `got` or `expected` is not finite.
double WorstErrorRatio(const double* got, const double* expected, const double* bounds,
                       int64_t count, double relative, double absolute);

// The sum of the squares of each error's share of its `chances`, after the rest of what
// `WorstErrorRatio` allows is taken off. A share outside [0, 1] counts as 0.
double SumOfSquaredShares(const double* got, const double* expected, const double* bounds,
                          const double* chances, int64_t count, double relative, double absolute);

}  // namespace assay::simd

#endif  // ASSAY_TENSOR_SIMD_COMPARE_H_
