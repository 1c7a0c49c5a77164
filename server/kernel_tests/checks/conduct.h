// The checks on how a kernel behaved, as against what it computed: `crash`, `timeout`, `state`,
// `capture`, `error`, `sanitizer`, `shape` and `dtype`.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_CONDUCT_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_CONDUCT_H_

#include <chrono>

#include "server/kernel_tests/checks/check.h"
#include "server/kernel_tests/plan/problem.h"
#include "server/kernel_tests/stage/staged_call.h"
#include "server/workload/runners.h"

namespace assay::kernel_tests {

using ErrorKinds = google::protobuf::RepeatedField<int>;

// Runs all of those checks except `error`, which judges refusals. Returns false if any fails.
bool CheckConduct(const Observation& seen, const StagedCall& staged, const Invocation& invocation,
                  const Problem& problem, Checks& checks);

bool IsUnsupported(const Observation& seen);

// Compares the kernel's refusal, or the operator's, or the lack of one, with what the test expects.
void CheckKernelRefusal(const wire::Reply& reply, const ErrorKinds& expected, Checks& checks);
void CheckOperatorRefusal(const absl::Status& refusal, const ErrorKinds& expected, Checks& checks);

// Compares the outputs' types with what the test expects of them.
void CheckExpectedTypes(const Problem& problem, Checks& checks);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_CONDUCT_H_
