// Has a test's own `verify` judge the outputs.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_VERIFY_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_VERIFY_H_

#include <span>

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// The calling thread must hold no runner.
absl::Status Verify(const Trial& trial, std::span<const ops::Input> outputs, Evidence& evidence);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_VERIFY_H_
