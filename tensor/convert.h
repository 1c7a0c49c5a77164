// Packed elements of any dtype to and from the two wide types that the judge computes in.
#ifndef ASSAY_TENSOR_CONVERT_H_
#define ASSAY_TENSOR_CONVERT_H_

#include <algorithm>
#include <cstdint>

#include "tensor/dtype.h"

namespace assay {

// `count` is in elements. A complex element is two doubles: its real part, then its imaginary one.
void ToReals(DType dtype, const void* elements, int64_t count, double* reals);

// Rounds to nearest, ties to even. Into an integer type it goes toward zero and saturates, with 0
// for NaN; into bool, anything but 0 is true.
void FromReals(DType dtype, const double* reals, int64_t count, void* elements);

// For integer types and bool.
void ToIntegers(DType dtype, const void* elements, int64_t count, int64_t* integers);

// Wraps into an integer type and rounds once into any other. Into bool, anything but 0 is true.
void FromIntegers(DType dtype, const int64_t* integers, int64_t count, void* elements);

// The nearest value of a float type.
double RoundTo(DType dtype, double value);

// `value` held within the finite range of a float type. NaN stays.
inline double Saturated(DType dtype, double value) {
  return std::clamp(value, -FormatOf(dtype).greatest, FormatOf(dtype).greatest);
}

}  // namespace assay

#endif  // ASSAY_TENSOR_CONVERT_H_
