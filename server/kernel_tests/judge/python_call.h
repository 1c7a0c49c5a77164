// Calls to Python functions.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_PYTHON_CALL_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_PYTHON_CALL_H_

#include <span>
#include <vector>

#include "server/kernel_tests/judge/launch.h"

namespace assay::kernel_tests {

// For a call whose role is set.
void MarkOptionalInput(const ops::Operator& op, wire::PythonCall& call);

// Adds what a Python function needs beyond a C kernel to a staged request.
void DescribeForPython(const Target& target, const Problem& problem, const Invocation& invocation,
                       wire::Request& request);

// One eager call with packed tensors. `problem` names them, and has the outputs' types.
absl::StatusOr<std::optional<Launched>> CallPlainly(const JudgeContext& judge, const Target& target,
                                                    const Problem& problem,
                                                    std::vector<ops::Input> inputs, uint64_t seed,
                                                    Evidence& evidence);

// A Python reference gets floats widened, and integers and masks as the kernel does. `wide` has all
// of them widened.
std::vector<ops::Input> WithOwnIntegers(std::span<const ops::Input> wide, const Problem& problem);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_PYTHON_CALL_H_
