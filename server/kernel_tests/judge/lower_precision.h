// Tells a kernel that is wrong from one that only computes with fewer bits than it is judged by.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_LOWER_PRECISION_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_LOWER_PRECISION_H_

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// If the failed case passes once it declares a lower precision, says so in `result`.
// `relative_error` is that of its evidence.
void SuggestLowerPrecision(const Trial& failed, const Setting& setting, double relative_error,
                           v1::CaseResult& result);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_LOWER_PRECISION_H_
