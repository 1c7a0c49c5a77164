// Runs a case once, with every check that applies to it.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_ATTEMPT_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_ATTEMPT_H_

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

struct AttemptOptions {
  Seconds timeout;
  v1::RunOptions::Dumps dumps = v1::RunOptions::DUMPS_NONE;
  // Instead of the test's own kernel.
  const v1::KernelCode* code = nullptr;
  const wire::Timing* timing = nullptr;
};

// An error is the service's fault, or CANCELLED.
absl::StatusOr<Evidence> Attempt(Trial& trial, const Setting& setting,
                                 const AttemptOptions& options);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_ATTEMPT_H_
