// The coins of 16-bit floats, as the few values at which each coin turns over.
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
  // The median turns the first coin once, and the doubt around it the second twice. The quartiles
  // are two, which doubles that.
  static constexpr std::array kMostEdges = {1, 2, 2, 4};

  struct Coin {
    bool IsHeads(uint16_t pattern) const;

    bool first = false;
    int count = 0;
    // It turns over above each of these ranks.
    std::array<int16_t, 4> edges = {INT16_MAX, INT16_MAX, INT16_MAX, INT16_MAX};
  };

  // Takes values in rising order. False if a coin turns over too often.
  bool Extend(uint16_t pattern, uint32_t coins);

  // Writes a bit of each coin for each pattern.
  void Pack(const uint16_t* patterns, int64_t count, const CoinBytes& out) const;

 private:
  std::array<Coin, 4> coins_;
  std::optional<uint32_t> last_coins_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_COIN_EDGES_H_
