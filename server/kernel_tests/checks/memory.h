// The checks on what a kernel did to the arena: `bounds`, `inputs` and `unwritten`.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_MEMORY_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_MEMORY_H_

#include <span>
#include <string>
#include <vector>

#include "server/kernel_tests/checks/check.h"
#include "server/kernel_tests/plan/problem.h"
#include "server/kernel_tests/stage/staged_call.h"

namespace assay::kernel_tests {

const std::string& NameOf(const StagedCall::Tensor& tensor, const Problem& problem);

// Says where a stray access fell, such as "1 element past the end of out, which is float32 [3]".
std::string DescribeStray(const StagedCall::Tensor& tensor, const Problem& problem, int64_t offset);

void CheckBounds(const StagedCall& staged, const Problem& problem, Checks& checks);

void CheckInputs(const StagedCall& staged, std::span<const ops::Input> inputs,
                 const Problem& problem, Checks& checks);

// One bit for each element that holds the poison; empty if none does. The kernel may have written
// that value, so only a launch with the other poison can tell.
using Poisoned = std::vector<bool>;
Poisoned FindPoison(const ops::Input& output, std::byte poison);

// Fails if an element held the poison after both launches.
void CheckUnwritten(const Poisoned& first, const Poisoned& second, const TensorType& type,
                    std::string_view name, Checks& checks);

// Fails unless two outputs have the same bytes. `what` describes the calls that gave them.
void CheckSameBits(CheckId check, const ops::Input& first, const ops::Input& second,
                   std::string_view name, std::string_view what, Checks& checks);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_MEMORY_H_
