// The most memory that the cases of one problem take at a time.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_FOOTPRINT_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_FOOTPRINT_H_

#include <span>

#include "server/kernel_tests/plan/test_plan.h"

namespace assay::kernel_tests {

// Expected values up to this size are kept for a problem's other cases. Larger ones are computed
// again for each case.
inline constexpr int64_t kMostRecordedBytes = 256 << 20;

// The size of a problem's expected values with their bounds.
double RecordedBytes(const Problem& problem);

// The layouts in which the problem runs: a sweep's cases past 2^31 elements take only the first.
std::span<const v1::Layout> LayoutsOf(const TestPlan& plan, const Problem& problem);

// The sizes are doubles, because a hostile job may ask for more than an integer can count.
struct Footprint {
  double host_bytes = 0;
  double device_bytes = 0;
};
Footprint FootprintOf(const TestPlan& plan, const Problem& problem, const v1::RunOptions& options);

// The number of elements in the problem's inputs and outputs together.
double ElementsOf(const Problem& problem);

// The further launches that a CUDA case gets once it has passed, in case it only did so by luck.
struct RaceHunt {
  int launches = 0;
  // The memory that holds the outputs of those launches.
  double host_bytes = 0;
};
RaceHunt RaceHuntOf(const Problem& problem);

// RESOURCE_EXHAUSTED if its footprint or its reference's work is past the limits.
absl::Status CheckLimits(const TestPlan& plan, const Problem& problem,
                         const v1::RunOptions& options, const Limits& limits);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_FOOTPRINT_H_
