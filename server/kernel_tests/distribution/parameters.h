// The mean and the standard deviation of each value of a normal output.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PARAMETERS_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PARAMETERS_H_

#include <cstdint>

#include "server/kernel_tests/distribution/distribution.h"

namespace assay::kernel_tests {

// Whether every element is drawn from the same distribution.
bool HasOneDistribution(const Draws& draws);

// Writes a mean and a std for every part of the output's elements in [begin, begin + count).
void ReadParameters(const Draws& draws, int64_t begin, int64_t count, double* means, double* stds);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PARAMETERS_H_
