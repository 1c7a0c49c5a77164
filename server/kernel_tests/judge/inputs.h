// A problem's data, which follow from its trial's seed.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_INPUTS_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_INPUTS_H_

#include <cstdint>
#include <vector>

#include "server/kernel_tests/plan/problem.h"

namespace assay::kernel_tests {

// For the test's `make_inputs`.
uint64_t MakerSeed(const v1::KernelTest& test, uint64_t seed);
// The seed from which a generated input is made.
uint64_t SeedOfInput(const v1::KernelTest& test, const Problem& problem, size_t input,
                     uint64_t seed);
absl::StatusOr<std::vector<ops::Input>> InputsOf(const v1::KernelTest& test, const Problem& problem,
                                                 uint64_t seed);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_INPUTS_H_
