// The vector code behind `Placer`.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_CELLS_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_CELLS_H_

#include "server/kernel_tests/distribution/placer.h"

namespace assay::kernel_tests {

// These two set `low`, `at` and `high`. They leave `at` negative for an unusual value, which the
// caller must place itself.
void FindUniformCells(const UniformMap& map, const DrawRounding& rounding, const ValueBlock& block,
                      PlacedBlock& placed);
void FindNormalCells(const DrawRounding& rounding, const ValueBlock& block, PlacedBlock& placed);

// Sets `coins` from the cells.
void FindCoins(int quartile, int64_t count, PlacedBlock& placed);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_CELLS_H_
