// A coin is a yes-or-no fact about a random value that is true half of the time, such as "it is
// above the median". A bit plane packs one coin for each value, and `Agreement` counts how often
// two runs of coins agree.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_BIT_PLANE_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_BIT_PLANE_H_

#include <cstdint>
#include <vector>

#include "server/kernel_tests/distribution/tails.h"

namespace assay::kernel_tests {

struct BitPlane {
  BitPlane() = default;
  // The spare word at the end lets a reader take 64 bits from any position.
  explicit BitPlane(int64_t length) : heads(length / 64 + 2), known(heads.size()) {}

  std::vector<uint64_t> heads;
  // A bit is 0 where rounding makes it impossible to tell how the coin fell.
  std::vector<uint64_t> known;
};

// The 64 bits from `position` on.
inline uint64_t BitsAt(const std::vector<uint64_t>& words, int64_t position) {
  const int shift = position % 64;
  return words[position / 64] >> shift | words[position / 64 + 1] << 1 << (63 - shift);
}

struct CoinRun {
  const BitPlane& plane;
  int64_t begin;
};

// Counts the pairs of coins that agree. For independent fair coins, each pair's agreement is itself
// an independent fair coin, as long as the pairs form no cycle.
struct Agreement {
  int64_t pairs = 0;
  int64_t known = 0;
  int64_t differ = 0;

  // Compares `length` coins of each run. The bits of `chosen`, repeated, say which of them count.
  void Add(CoinRun first, CoinRun second, int64_t length, uint64_t chosen = ~uint64_t{0});

  Tested tested() const { return {{known - differ, pairs - differ}, pairs, 0.5}; }
  // The share of pairs that agree, among those whose coins are both known.
  double share() const { return known == 0 ? 0.5 : 1 - static_cast<double>(differ) / known; }
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_BIT_PLANE_H_
