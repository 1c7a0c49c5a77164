// The values of a float type, numbered in order: zero is 0, and the infinities are at the ends.
#ifndef ASSAY_TENSOR_FLOAT_GRID_H_
#define ASSAY_TENSOR_FLOAT_GRID_H_

#include <cstdint>

#include "tensor/dtype.h"

namespace assay {

// Each takes a float type, or a complex one for its parts. `value` is not NaN.

// The greatest value of the type that is at most `value`, and the least that is at least `value`.
int64_t OrdinalAtOrBelow(DType dtype, double value);
int64_t OrdinalAtOrAbove(DType dtype, double value);

double ValueOfOrdinal(DType dtype, int64_t ordinal);

}  // namespace assay

#endif  // ASSAY_TENSOR_FLOAT_GRID_H_
