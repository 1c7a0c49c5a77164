// Runs a CUDA case under the tools of compute-sanitizer, before its ordinary launch.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_SANITIZE_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_SANITIZE_H_

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// Only a tool's own finding, or a hang without any tool, fails the case here. The tools slow a
// kernel down and lay its memory out differently, so all else is left to the ordinary launch.
absl::Status RunSanitizerTools(Trial& trial, const Setting& setting, Target target,
                               Evidence& evidence);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_SANITIZE_H_
