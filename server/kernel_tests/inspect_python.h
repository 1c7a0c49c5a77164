// Loads a job's Python functions before any case runs, to learn what they take.
#ifndef ASSAY_SERVER_KERNEL_TESTS_INSPECT_PYTHON_H_
#define ASSAY_SERVER_KERNEL_TESTS_INSPECT_PYTHON_H_

#include <map>

#include "server/kernel_tests/plan/job_plan.h"
#include "server/workload/runners.h"

namespace assay::kernel_tests {

bool HasPython(const JobPlan& plan, const v1::RunOptions& options);

// INVALID_ARGUMENT if a file does not load, or a function does not fit its test, unless the job
// keeps going.
absl::StatusOr<std::map<const v1::Test*, PythonFacts>> InspectPython(const JobPlan& plan,
                                                                     const v1::RunOptions& options,
                                                                     Runners& runners,
                                                                     Preparation& preparation);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_INSPECT_PYTHON_H_
