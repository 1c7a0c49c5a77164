#include "server/kernel_tests/distribution/tally.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "server/kernel_tests/distribution/parameters.h"
#include "server/kernel_tests/distribution/patterns.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

// These sizes count parts: a complex element has two.
constexpr int64_t kTaskParts = 1 << 16;
constexpr int64_t kPatternTaskParts = 1 << 19;
constexpr int64_t kLongestPlane = 1 << 24;

// Eight parts share a byte, so threads may write at once only if they split at multiples of 8.
CoinBytes CoinsAt(Tally& tally, int64_t call, int64_t begin) {
  const auto bytes = [&](std::vector<uint64_t>& words) {
    return reinterpret_cast<uint8_t*>(words.data()) + (call * tally.stride + begin) / 8;
  };
  return {bytes(tally.side.heads), bytes(tally.side.known), bytes(tally.size.heads),
          bytes(tally.size.known)};
}

void PackCoins(const int32_t* coins, int64_t count, const CoinBytes& out) {
  const auto pack = [&](int64_t first, int length) {
    uint32_t packed = 0;
#pragma GCC unroll 8
    for (int i = length - 1; i >= 0; --i) packed = 2 * packed + coins[first + i];
#pragma GCC unroll 4
    for (int plane = 0; plane < 4; ++plane) out[plane][first / 8] = packed >> 8 * plane;
  };
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) pack(i, 8);
  if (i < count) pack(i, count - i);
}

void MarkAboveAverage(const double* values, int64_t begin, int64_t count, BitPlane& plane) {
  const double average = std::accumulate(values, values + count, 0.0) / count;
  for (int64_t i = 0; i < count; ++i) {
    plane.heads[(begin + i) / 64] |= uint64_t{values[i] > average} << i % 64;
  }
  std::fill_n(&plane.known[begin / 64], (count + 63) / 64, ~uint64_t{0});
}

class Scanner {
 public:
  Scanner(const Draws& draws, Tally& tally)
      : draws_(draws),
        tally_(tally),
        dtype_(RealOf(draws.type.dtype)),
        parts_(draws.type.elements() * Parts(draws.type.dtype)),
        is_normal_(Scale(draws.law).is_normal()),
        placer_(draws.law, dtype_) {}

  void Scan() {
    const bool by_pattern =
        SizeOf(dtype_) == 2 && HasOneDistribution(draws_) && parts_ * tally_.calls >= 2 * kPatterns;
    if (by_pattern) {
      const int64_t tasks = (parts_ + kPatternTaskParts - 1) / kPatternTaskParts;
      const int64_t share = ((parts_ + tasks - 1) / tasks + 63) / 64 * 64;
      return ParallelBlocks(parts_, share, [&](int64_t begin, int64_t count) {
        if (!ScanPatterns(begin, count)) ScanValues(begin, count);
      });
    }
    ParallelBlocks(parts_, kTaskParts,
                   [&](int64_t begin, int64_t count) { ScanValues(begin, count); });
  }

 private:
  // Scans the same range of parts in every call, so that their parameters are read only once.
  void ScanValues(int64_t first, int64_t total) {
    CellCounts cells;
    int64_t flawed = 0;
    std::optional<FlawedValue> first_flawed;
    ValueBlock block;
    PlacedBlock placed;
    for (int64_t begin = first; begin < first + total; begin += kBlockParts) {
      const int64_t count = block.count = std::min(kBlockParts, first + total - begin);
      if (is_normal_) ReadBlockParameters(begin, block);
      for (int64_t call = 0; call < tally_.calls; ++call) {
        ToReals(dtype_, draws_.calls[call] + begin * SizeOf(dtype_), count, block.values.data());
        placer_.Place(block, placed);
        for (int64_t i = 0; i < count; ++i) {
          const Flaw flaw = cells.Add(placed, i, 1);
          if (flaw != Flaw::kNone && flawed++ == 0)
            first_flawed = {flaw, call, begin + i, block.values[i]};
        }
        if (begin >= tally_.length) continue;
        PackCoins(placed.coins.data(), std::min(count, tally_.length - begin),
                  CoinsAt(tally_, call, begin));
      }
    }
    const std::lock_guard lock(mutex_);
    tally_.cells += cells;
    if (flawed > 0 && (tally_.flawed == 0 || first_flawed->part < tally_.first_flawed->part)) {
      tally_.first_flawed = first_flawed;
    }
    tally_.flawed += flawed;
  }

  void ReadBlockParameters(int64_t begin, ValueBlock& block) {
    const int64_t parts = Parts(draws_.type.dtype);
    ReadParameters(draws_, begin / parts, block.count / parts, block.means.data(),
                   block.stds.data());
    if (tally_.high_mean.heads.empty() || begin >= tally_.length) return;
    MarkAboveAverage(block.means.data(), begin, block.count, tally_.high_mean);
    MarkAboveAverage(block.stds.data(), begin, block.count, tally_.high_std);
  }

  // Returns false if there is a flawed value, because counting by pattern loses its position.
  bool ScanPatterns(int64_t begin, int64_t count) {
    const std::optional<PatternTally> found = TallyPatterns(draws_, placer_, begin, count);
    if (!found) return false;
    for (int64_t call = 0; call < tally_.calls && begin < tally_.length; ++call) {
      found->edges.Pack(reinterpret_cast<const uint16_t*>(draws_.calls[call]) + begin,
                        std::min(count, tally_.length - begin), CoinsAt(tally_, call, begin));
    }
    const std::lock_guard lock(mutex_);
    tally_.cells += found->cells;
    return true;
  }

  const Draws& draws_;
  Tally& tally_;
  DType dtype_;
  int64_t parts_;
  bool is_normal_;
  Placer placer_;
  std::mutex mutex_;
};

}  // namespace

Tally TakeTally(const Draws& draws) {
  Tally tally;
  tally.calls = std::ssize(draws.calls);
  tally.length = std::min(draws.type.elements() * Parts(draws.type.dtype), kLongestPlane);
  tally.stride = (tally.length + 63) / 64 * 64;
  tally.side = BitPlane(tally.calls * tally.stride);
  tally.size = BitPlane(tally.calls * tally.stride);
  if (!HasOneDistribution(draws)) tally.high_mean = tally.high_std = BitPlane(tally.stride);
  Scanner(draws, tally).Scan();
  return tally;
}

}  // namespace assay::kernel_tests
