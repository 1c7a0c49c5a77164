// Runs a CUDA case under the tools of compute-sanitizer, before its ordinary launch.
#ifndef ASSAY_SERVER_HARNESS_JUDGE_SANITIZE_H_
#define ASSAY_SERVER_HARNESS_JUDGE_SANITIZE_H_

#include "server/harness/judge/trial.h"

namespace assay::harness {

// Only a tool's own finding fails the case here. The tools slow a kernel down and lay its memory
// out differently, so all else is left to the ordinary launch.
absl::Status RunSanitizerTools(Trial& trial, const Setting& setting, Target target,
                               Outcome& outcome);

}  // namespace assay::harness

#endif  // ASSAY_SERVER_HARNESS_JUDGE_SANITIZE_H_
