#include "server/kernel_tests/distribution/bit_plane.h"

#include <algorithm>
#include <bit>

#include "tensor/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/kernel_tests/distribution/bit_plane.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::kernel_tests::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little, "words are also read as bytes");

using CoinTag = hn::ScalableTag<uint64_t>;

// Reads 64-bit words that start at any bit. If that bit starts a byte, no shift is needed.
class BitReader {
 public:
  BitReader(const std::vector<uint64_t>& words, int64_t position)
      : bytes_(reinterpret_cast<const uint8_t*>(words.data()) + position / 8),
        shift_(position % 8) {}

  HWY_INLINE hn::Vec<CoinTag> operator[](int64_t word) const {
    if (shift_ == 0) return Load(word);
    return Or(ShiftRightSame(Load(word), shift_), ShiftLeftSame(Load(word + 1), 64 - shift_));
  }

 private:
  HWY_INLINE hn::Vec<CoinTag> Load(int64_t word) const {
    return LoadU(CoinTag(), reinterpret_cast<const uint64_t*>(bytes_) + word);
  }

  const uint8_t* bytes_;
  int shift_;
};

HWY_INLINE hn::Vec<CoinTag> CountBits(hn::Vec<CoinTag> bits) {
#if HWY_TARGET == HWY_SCALAR  // It has no vectors of bytes.
  return PopulationCount(bits);
#else
  // Highway's count of wide lanes takes three times as many steps.
  return SumsOf8(PopulationCount(BitCast(hn::Repartition<uint8_t, CoinTag>(), bits)));
#endif
}

void AddPairs(CoinRun first, CoinRun second, int64_t length, uint64_t chosen, Agreement& sum) {
  const CoinTag d;
  const auto lanes = static_cast<int64_t>(Lanes(d));
  const BitReader heads_a(first.plane.heads, first.begin);
  const BitReader known_a(first.plane.known, first.begin);
  const BitReader heads_b(second.plane.heads, second.begin);
  const BitReader known_b(second.plane.known, second.begin);
  auto known = Zero(d);
  auto differ = Zero(d);
  int64_t word = 0;
  for (; word + lanes <= length / 64; word += lanes) {
    const auto both = And(And(known_a[word], Set(d, chosen)), known_b[word]);
    const auto unlike = Xor(heads_a[word], heads_b[word]);
    known = Add(known, CountBits(both));
    differ = Add(differ, CountBits(And(both, unlike)));
  }
  sum.pairs += word * std::popcount(chosen);
  sum.known += GetLane(SumOfLanes(d, known));
  sum.differ += GetLane(SumOfLanes(d, differ));

  for (int64_t done = word * 64; done < length; done += 64) {
    const uint64_t wanted = chosen & ~uint64_t{0} >> std::max<int64_t>(0, done + 64 - length);
    const int64_t a = first.begin + done;
    const int64_t b = second.begin + done;
    const uint64_t both = wanted & BitsAt(first.plane.known, a) & BitsAt(second.plane.known, b);
    sum.pairs += std::popcount(wanted);
    sum.known += std::popcount(both);
    sum.differ +=
        std::popcount(both & (BitsAt(first.plane.heads, a) ^ BitsAt(second.plane.heads, b)));
  }
}

}  // namespace assay::kernel_tests::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::kernel_tests {

void Agreement::Add(CoinRun first, CoinRun second, int64_t length, uint64_t chosen) {
  ASSAY_SIMD(AddPairs)(first, second, length, chosen, *this);
}

}  // namespace assay::kernel_tests
#endif
