// Kernel tests as a kind of test: from a job's spec to their verdicts.
#ifndef ASSAY_SERVER_KERNEL_TESTS_KERNEL_WORKLOAD_H_
#define ASSAY_SERVER_KERNEL_TESTS_KERNEL_WORKLOAD_H_

#include <memory>
#include <vector>

#include "assay/v1/host.pb.h"
#include "base/status.h"
#include "server/workload/runners.h"
#include "server/workload/workload.h"

namespace assay::kernel_tests {

// Validates the job's kernel tests and expands them into cases. It allocates no tensor and leases
// no runner.
// * INVALID_ARGUMENT names the field, after the test's origin.
// * RESOURCE_EXHAUSTED names the limit.
// * FAILED_PRECONDITION names a file that has not been uploaded.
absl::StatusOr<std::unique_ptr<Workload>> PlanKernelTests(const JobContext& job,
                                                          std::unique_ptr<Runners> runners);

// The operators, as the API describes them.
std::vector<v1::Operator> DescribeOperators();

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_KERNEL_WORKLOAD_H_
