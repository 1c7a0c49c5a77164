#include "server/kernel_tests/distribution/coin_edges.h"

#include <utility>

#include "tensor/simd/dispatch.h"
#include "tensor/simd/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/kernel_tests/distribution/coin_edges.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::kernel_tests::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Coins = std::array<CoinEdges::Coin, 4>;

// Returns how many patterns it packed, a multiple of 8. The arguments are copies, so that the
// compiler knows that no store changes them.
int64_t PackVectors([[maybe_unused]] const Coins coins, [[maybe_unused]] const uint16_t* patterns,
                    [[maybe_unused]] int64_t count, [[maybe_unused]] const CoinBytes out) {
  int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<int16_t> d;
  const hn::ScalableTag<uint8_t> bytes;
  const auto ranks_at = [&](int64_t at) HWY_ATTR {
    const auto bits = LoadU(d, reinterpret_cast<const int16_t*>(patterns) + at);
    return Xor(bits, And(BroadcastSignBit(bits), Set(d, INT16_MAX)));
  };
  for (constexpr int64_t kStep = hn::MaxLanes(bytes); done + kStep <= count; done += kStep) {
    simd::PrefetchNextPage(patterns + done);
    const auto lower = ranks_at(done);
    const auto upper = ranks_at(done + kStep / 2);
    const auto pack = [&]<size_t... Edge>(int which, std::index_sequence<Edge...>) HWY_ATTR {
      const CoinEdges::Coin& coin = coins[which];
      const auto turned = [&](auto ranks) HWY_ATTR {
        return BitCast(bytes, (VecFromMask(d, Gt(ranks, Set(d, coin.edges[Edge]))) ^ ...));
      };
      const auto heads =
          Xor(ConcatEven(bytes, turned(upper), turned(lower)), Set(bytes, coin.first ? 0xff : 0));
      StoreMaskBits(bytes, MaskFromVec(heads), out[which] + done / 8);
    };
    pack(0, std::make_index_sequence<CoinEdges::kMostEdges[0]>());
    pack(1, std::make_index_sequence<CoinEdges::kMostEdges[1]>());
    pack(2, std::make_index_sequence<CoinEdges::kMostEdges[2]>());
    pack(3, std::make_index_sequence<CoinEdges::kMostEdges[3]>());
  }
#endif
  return done;
}

}  // namespace assay::kernel_tests::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::kernel_tests {
namespace {}  // namespace

bool CoinEdges::Coin::IsHeads(uint16_t pattern) const {
  bool heads = first;
  for (const int16_t edge : edges) heads ^= RankOf(pattern) > edge;
  return heads;
}

bool CoinEdges::Extend(uint16_t pattern, uint32_t coins) {
  if (coins == last_coins_) return true;
  for (int which = 0; which < 4; ++which) {
    Coin& coin = coins_[which];
    const bool heads = (coins >> 8 * which & 1) != 0;
    if (!last_coins_) coin.first = heads;
    if (heads == coin.IsHeads(pattern)) continue;
    if (coin.count == kMostEdges[which]) return false;
    coin.edges[coin.count++] = static_cast<int16_t>(RankOf(pattern) - 1);
  }
  last_coins_ = coins;
  return true;
}

void CoinEdges::Pack(const uint16_t* patterns, int64_t count, const CoinBytes& out) const {
  for (int64_t i = ASSAY_SIMD(PackVectors)(coins_, patterns, count, out); i < count; ++i) {
    for (int which = 0; which < 4; ++which) {
      uint8_t& byte = out[which][i / 8];
      byte = (i % 8 == 0 ? 0 : byte) | (coins_[which].IsHeads(patterns[i]) ? 1 << i % 8 : 0);
    }
  }
}

}  // namespace assay::kernel_tests
#endif
