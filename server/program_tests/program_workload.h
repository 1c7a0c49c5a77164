// Test programs as a kind of test: from a job's spec to the verdicts of one framework's programs.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PROGRAM_WORKLOAD_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PROGRAM_WORKLOAD_H_

#include <memory>

#include "server/program_tests/adapter.h"
#include "server/workload/workload.h"

namespace assay::program_tests {

// Validates the job's tests that are the adapter's. Their programs are listed when it is prepared.
absl::StatusOr<std::unique_ptr<Workload>> PlanProgramTests(const JobContext& job,
                                                           const Adapter& adapter,
                                                           host::Host& host);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PROGRAM_WORKLOAD_H_
