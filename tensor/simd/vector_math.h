// Elementary functions over arrays, in the widest vectors that the processor has.
#ifndef ASSAY_TENSOR_SIMD_VECTOR_MATH_H_
#define ASSAY_TENSOR_SIMD_VECTOR_MATH_H_

#include <cstdint>

namespace assay::simd {

// Good to about one unit in the last place, over the whole range of double. `out` may be `x`.
void Exp(const double* x, int64_t count, double* out);

}  // namespace assay::simd

#endif  // ASSAY_TENSOR_SIMD_VECTOR_MATH_H_
