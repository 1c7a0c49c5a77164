#include "server/kernel_tests/distribution/patterns.h"

#include <algorithm>
#include <array>
#include <vector>

#include "server/kernel_tests/distribution/parameters.h"
#include "tensor/convert.h"
#include "tensor/simd/prefetch.h"

namespace assay::kernel_tests {
namespace {

void CountPatterns(const uint16_t* patterns, int64_t count, uint32_t* counts) {
  // Reading several before counting any is a quarter faster. `volatile` keeps the compiler from
  // moving the reads back between the counts.
  constexpr int64_t kAtOnce = 8;
  int64_t done = 0;
  for (; done + kAtOnce <= count; done += kAtOnce) {
    simd::PrefetchNextPage(patterns + done);
    std::array<uint32_t, kAtOnce> some;
#pragma GCC unroll 8
    for (int64_t i = 0; i < kAtOnce; ++i)
      some[i] = static_cast<const volatile uint16_t*>(patterns)[done + i];
#pragma GCC unroll 8
    for (const uint32_t pattern : some) ++counts[pattern];
  }
  for (; done < count; ++done) ++counts[patterns[done]];
}

// From the least value to the greatest.
std::vector<uint16_t> PatternsSeen(const std::vector<uint32_t>& counts) {
  constexpr int64_t kGroup = 64;
  std::vector<uint16_t> seen;
  for (int64_t first = 0; first < kPatterns; first += kGroup) {
    uint32_t any = 0;
    for (int64_t i = 0; i < kGroup; ++i) any |= counts[first + i];
    for (int64_t i = 0; any != 0 && i < kGroup; ++i) {
      if (counts[first + i] > 0) seen.push_back(first + i);
    }
  }
  std::ranges::sort(seen, {}, RankOf);
  return seen;
}

}  // namespace

std::optional<PatternTally> TallyPatterns(const Draws& draws, const Placer& placer, int64_t begin,
                                          int64_t count) {
  std::vector<uint32_t> counts(kPatterns);
  for (const std::byte* call : draws.calls) {
    CountPatterns(reinterpret_cast<const uint16_t*>(call) + begin, count, counts.data());
  }
  const std::vector<uint16_t> seen = PatternsSeen(counts);

  ValueBlock block;
  if (Scale(draws.law).is_normal()) {
    ReadParameters(draws, 0, 1, block.means.data(), block.stds.data());
    block.means.fill(double{block.means[0]});
    block.stds.fill(double{block.stds[0]});
  }
  PatternTally tally;
  PlacedBlock placed;
  for (int64_t first = 0; first < std::ssize(seen); first += kBlockParts) {
    block.count = std::min(kBlockParts, std::ssize(seen) - first);
    ToReals(draws.type.dtype, &seen[first], block.count, block.values.data());
    placer.Place(block, placed);
    for (int64_t i = 0; i < block.count; ++i) {
      const uint16_t pattern = seen[first + i];
      if (tally.cells.Add(placed, i, counts[pattern]) != Flaw::kNone) return std::nullopt;
      if (!tally.edges.Extend(pattern, placed.coins[i])) return std::nullopt;
    }
  }
  return tally;
}

}  // namespace assay::kernel_tests
