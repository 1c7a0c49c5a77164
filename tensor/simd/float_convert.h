// Arrays of the narrow float types to and from double. Narrowing rounds once, with ties to even.
#ifndef ASSAY_TENSOR_SIMD_FLOAT_CONVERT_H_
#define ASSAY_TENSOR_SIMD_FLOAT_CONVERT_H_

#include <cstdint>

#include "tensor/half.h"

namespace assay::simd {

void Widen(const Float16* from, int64_t count, double* to);
void Widen(const BFloat16* from, int64_t count, double* to);
void Widen(const float* from, int64_t count, double* to);

void Narrow(const double* from, int64_t count, Float16* to);
void Narrow(const double* from, int64_t count, BFloat16* to);
void Narrow(const double* from, int64_t count, float* to);

}  // namespace assay::simd

#endif  // ASSAY_TENSOR_SIMD_FLOAT_CONVERT_H_
