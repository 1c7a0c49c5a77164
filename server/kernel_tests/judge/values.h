// The checks on the numbers in a case's outputs: `values` or `gradient`, `accuracy` and
// `consistency`.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_VALUES_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_VALUES_H_

#include <span>

#include "server/kernel_tests/judge/oracle.h"
#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// An error is a bug in assay.
absl::Status CheckValues(const Trial& trial, const Oracle& oracle,
                         std::span<const ops::Input> outputs, Evidence& evidence);
// `peer` holds another device's outputs.
absl::Status CheckConsistency(const Trial& trial, const Oracle& oracle,
                              std::span<const ops::Input> outputs, const GivenValues& peer,
                              Evidence& evidence);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_VALUES_H_
