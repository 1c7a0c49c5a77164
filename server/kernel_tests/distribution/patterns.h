// The tally of 16-bit values that share one distribution. They are counted by their bits, so that
// each pattern is placed once, and their coins follow from a few comparisons.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PATTERNS_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PATTERNS_H_

#include <cstdint>
#include <optional>

#include "server/kernel_tests/distribution/coin_edges.h"
#include "server/kernel_tests/distribution/tally.h"

namespace assay::kernel_tests {

inline constexpr int64_t kPatterns = 1 << 16;

struct PatternTally {
  CellCounts cells;
  // The edges are valid only for the values that were counted.
  CoinEdges edges;
};

// Tallies parts [begin, begin + count) of every call, which must come to fewer than 2^32 values.
// Returns nothing if a value is flawed, or if a coin needs more edges than `CoinEdges` has.
std::optional<PatternTally> TallyPatterns(const Draws& draws, const Placer& placer, int64_t begin,
                                          int64_t count);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PATTERNS_H_
