// Whether one floating element is close enough to its expected value.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_CLOSENESS_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_CLOSENESS_H_

#include <optional>

#include "assay/v1/suite.pb.h"
#include "tensor/dtype.h"

namespace assay::kernel_tests {

// Each element must be within `atol + rtol * abs(expected)`, with `expected` rounded to the dtype.
struct FixedTolerance {
  double rtol;
  double atol;
};

// Returns nothing if the operator's derived bound applies instead.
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

// `got` and `expected` each point to one element: one double, or two if it is complex. With
// `rounding`, `bound` is the error allowed before the last rounding, as ops::Expectation::Near
// describes. Without it, `bound` is the whole allowed error.
Closeness Measure(DType dtype, const double* got, const double* expected, double bound,
                  bool rounding);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_CLOSENESS_H_
