// The layouts in which elements share memory, and which therefore change the values too.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_OVERLAPS_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_OVERLAPS_H_

#include <optional>
#include <vector>

#include "server/kernel_tests/plan/problem.h"

namespace assay::kernel_tests {

inline bool Overlaps(v1::Layout layout) {
  return layout == v1::LAYOUT_BROADCAST || layout == v1::LAYOUT_SHARED;
}

// The problem as it runs in such a layout, or nothing if none of its inputs can overlap. The two
// modes choose different inputs and axes.
std::optional<Problem> WithOverlaps(const Problem& problem, v1::Layout layout, v1::Mode mode);

// Makes the elements that share memory equal.
void ApplyOverlaps(const Problem& problem, std::vector<ops::Input>& inputs);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_OVERLAPS_H_
