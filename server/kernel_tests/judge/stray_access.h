// Finds the tensor that a CUDA kernel strayed from. CUDA reports an illegal address without saying
// which, so the call is made again with the tensors moved away from their fences.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_STRAY_ACCESS_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_STRAY_ACCESS_H_

#include "server/kernel_tests/judge/launch.h"

namespace assay::kernel_tests {

// For an `evidence` with `at_illegal_address`. If it finds the tensor, the failure of `crash`
// becomes one of `bounds`. The calling thread must hold no runner.
absl::Status TraceStrayAccess(const JudgeContext& judge, const Target& target,
                              const Problem& problem, Invocation invocation, Evidence& evidence);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_STRAY_ACCESS_H_
