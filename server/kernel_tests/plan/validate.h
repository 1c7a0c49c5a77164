// The checks on a kernel test that need no operator and no file.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_VALIDATE_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_VALIDATE_H_

#include "assay/v1/suite.pb.h"
#include "base/status.h"

namespace assay::kernel_tests {

// An error names a field of the test.
absl::Status ValidateKernelTest(const v1::KernelTest& test);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_VALIDATE_H_
