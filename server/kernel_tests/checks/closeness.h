// Whether one floating element is close enough to its expected value.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_CLOSENESS_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_CLOSENESS_H_

#include <optional>

#include "assay/v1/suite.pb.h"
#include "tensor/dtype.h"

namespace assay::kernel_tests {

// Each element within `atol + rtol * abs(expected)`, with `expected` rounded to the dtype.
struct FixedTolerance {
  double rtol;
  double atol;
};

// Nothing if the operator's derived bound applies.
std::optional<FixedTolerance> FixedToleranceOf(const v1::Tolerance& tolerance, DType dtype);

// The unit roundoff that `tolerance: {compute: ...}` names.
std::optional<double> ComputeRoundoffOf(const v1::Tolerance& tolerance);

// What the last rounding adds to a bound: `relative` times the magnitude, plus `absolute`.
struct Rounding {
  double relative = 0;
  double absolute = 0;
};
Rounding RoundingOf(DType dtype);

struct Closeness {
  // The error as a share of `allowed`. Above 1 is wrong.
  double ratio;
  double allowed;
};

// Each pointer is to the parts of one element. With `rounding`, `bound` is the error allowed before
// the last rounding, as ops::Expectation::Near describes; without, it is all that is allowed.
Closeness Measure(DType dtype, const double* got, const double* expected, double bound,
                  bool rounding);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_CLOSENESS_H_
