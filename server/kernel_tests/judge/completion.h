// Runs a test's Python to find the inputs and outputs of an open problem.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_COMPLETION_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_COMPLETION_H_

#include <optional>

#include "server/kernel_tests/judge/launch.h"
#include "server/kernel_tests/plan/test_plan.h"

namespace assay::kernel_tests {

// `seed` is the trial's. Gives nothing if a function failed or does not cover the case, as
// `evidence` then says. The calling thread must hold no runner.
absl::StatusOr<std::optional<Problem>> CompleteProblem(const JudgeContext& judge,
                                                       const TestPlan& plan, const Problem& open,
                                                       uint64_t seed, Evidence& evidence);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_COMPLETION_H_
