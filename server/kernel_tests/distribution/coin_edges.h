// Finds the coins (see bit_plane.h) of 16-bit floats by comparisons alone. As the value rises, each
// coin flips at only a few values, which are called its edges.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_COIN_EDGES_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_COIN_EDGES_H_

#include <array>
#include <cstdint>
#include <optional>

namespace assay::kernel_tests {

// Integers in the order of the floats that have these bits.
inline int RankOf(uint16_t pattern) { return pattern <= INT16_MAX ? pattern : INT16_MAX - pattern; }

// Where the packed coins go, in the order of the bytes of `PlacedBlock::coins`.
using CoinBytes = std::array<uint8_t*, 4>;

class CoinEdges {
 public:
  // The most edges that each coin can have. "Above the median" flips once. Whether that is known
  // flips twice, at both ends of the range that rounding leaves in doubt. There are two quartiles,
  // so their two coins flip twice as often.
  static constexpr std::array kMostEdges = {1, 2, 2, 4};

  struct Coin {
    bool IsHeads(uint16_t pattern) const;

    bool first = false;
    int count = 0;
    // The coin starts as `first`, and flips just above each of these ranks.
    std::array<int16_t, 4> edges = {INT16_MAX, INT16_MAX, INT16_MAX, INT16_MAX};
  };

  // Records the coins of one value. Values must come in rising order. Returns false if a coin would
  // need more than its `kMostEdges`.
  bool Extend(uint16_t pattern, uint32_t coins);

  // Writes a bit of each coin for each pattern.
  void Pack(const uint16_t* patterns, int64_t count, const CoinBytes& out) const;

 private:
  std::array<Coin, 4> coins_;
  std::optional<uint32_t> last_coins_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_COIN_EDGES_H_
