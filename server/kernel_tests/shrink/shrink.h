// Looks for a small test that fails as a generated case did.
#ifndef ASSAY_SERVER_KERNEL_TESTS_SHRINK_SHRINK_H_
#define ASSAY_SERVER_KERNEL_TESTS_SHRINK_SHRINK_H_

#include <string>
#include <string_view>

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// Whether a failure of this check on this problem can be looked for in smaller inputs.
bool CanShrink(const Problem& problem, CheckId check);

// Looks for a smaller test that fails on `check`. If it finds one, it sets the `shrunk_` fields.
void Shrink(const Trial& failed, const Setting& setting, CheckId check, Seconds budget,
            v1::CaseResult& result);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_SHRINK_SHRINK_H_
