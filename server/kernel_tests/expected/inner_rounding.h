// Finds roundings inside a reference's formula that weigh more than any change to its inputs, as
// that of an angle does in a rotary embedding.
#ifndef ASSAY_SERVER_KERNEL_TESTS_EXPECTED_INNER_ROUNDING_H_
#define ASSAY_SERVER_KERNEL_TESTS_EXPECTED_INNER_ROUNDING_H_

#include <span>
#include <vector>

#include "server/ops/input.h"

namespace assay::kernel_tests {

// For each element, about how far it moves for each unit of roundoff in the reference's own
// arithmetic. The three are one float64 or complex128 output, under each mode of rounding.
std::vector<double> MeasureInnerRounding(const ops::Input& nearest, const ops::Input& upward,
                                         const ops::Input& downward, double terms);

// Leaves `bounds` alone if they already cover that. `scales` has the size of what goes into each
// element.
void WidenForInnerRounding(std::span<const double> moves, std::span<const double> scales,
                           double roundoff, std::span<double> bounds);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_EXPECTED_INNER_ROUNDING_H_
