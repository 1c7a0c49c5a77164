#include "server/kernel_tests/generate/draws.h"

#include <array>
#include <numbers>

#include "tensor/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/kernel_tests/generate/draws.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::kernel_tests::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kGroupCounters = kWordGroup / 4;
using WordTag = hn::CappedTag<uint32_t, kGroupCounters>;
using WordVector = hn::Vec<WordTag>;

// Each round depends on the one before, so two vectors of counters are interleaved to keep the
// processor busy.
constexpr int64_t kWays = hn::MaxLanes(WordTag()) < kGroupCounters ? 2 : 1;
struct Threefry {
  WordVector a, b, c, d;
};
using Ways = std::array<Threefry, kWays>;

template <int Rotation>
HWY_INLINE void Mix(WordVector& a, WordVector& b) {
  a = Add(a, b);
  b = Xor(hn::RotateRight<32 - Rotation>(b), a);
}

template <int R0, int R1, int R2, int R3>
HWY_INLINE void TwoRounds(Ways& ways) {
#pragma GCC unroll 2
  for (auto& [a, b, c, d] : ways) Mix<R0>(a, b), Mix<R1>(c, d);
#pragma GCC unroll 2
  for (auto& [a, b, c, d] : ways) Mix<R2>(a, d), Mix<R3>(c, b);
}

HWY_INLINE void AddKey(Ways& ways, const std::array<uint32_t, 4>& key) {
  const WordTag tag;
#pragma GCC unroll 2
  for (auto& [a, b, c, d] : ways) {
    a = Add(a, Set(tag, key[0]));
    b = Add(b, Set(tag, key[1]));
    c = Add(c, Set(tag, key[2]));
    d = Add(d, Set(tag, key[3]));
  }
}

void RandomWords(uint64_t key, uint32_t stream, int64_t begin, int64_t count, uint32_t* words) {
  const WordTag tag;
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  // The key's last two words are 0.
  const auto k0 = static_cast<uint32_t>(key);
  const auto k1 = static_cast<uint32_t>(key >> 32);
  const uint32_t parity = 0x1bd11bda ^ k0 ^ k1;
  for (int64_t group = 0; group < count; group += kWordGroup) {
    for (int64_t lane = 0; lane < kGroupCounters; lane += kWays * kLanes) {
      const int64_t counter = (begin + group) / 4 + lane;
      Ways ways;
#pragma GCC unroll 2
      for (int64_t way = 0; way < kWays; ++way) {
        ways[way] = {Add(Iota(tag, way * kLanes), Set(tag, static_cast<uint32_t>(counter))),
                     Set(tag, static_cast<uint32_t>(counter >> 32)), Set(tag, stream), Zero(tag)};
      }
      AddKey(ways, {k0, k1, 0, 0});
      TwoRounds<10, 26, 11, 21>(ways);
      TwoRounds<13, 27, 23, 5>(ways);
      AddKey(ways, {k1, 0, 0, parity + 1});
      TwoRounds<6, 20, 17, 11>(ways);
      TwoRounds<25, 10, 18, 20>(ways);
      AddKey(ways, {0, 0, parity, k0 + 2});
      TwoRounds<10, 26, 11, 21>(ways);
      TwoRounds<13, 27, 23, 5>(ways);
      AddKey(ways, {0, parity, k0, k1 + 3});
      uint32_t* out = words + group + lane;
#pragma GCC unroll 2
      for (const auto& [a, b, c, d] : ways) {
        StoreU(a, tag, out);
        StoreU(b, tag, out + kGroupCounters);
        StoreU(c, tag, out + 2 * kGroupCounters);
        StoreU(d, tag, out + 3 * kGroupCounters);
        out += kLanes;
      }
    }
  }
}

using RealTag = hn::CappedTag<double, kGroupCounters>;
using FloatTag = hn::CappedTag<float, kGroupCounters>;
using FloatVector = hn::Vec<FloatTag>;

// Reads the words as signed integers, in [-2^31, 2^31).
HWY_INLINE hn::Vec<RealTag> SignedReals(const uint32_t* words) {
  const hn::Rebind<int32_t, RealTag> di;
  return PromoteTo(RealTag(), LoadU(di, reinterpret_cast<const int32_t*>(words)));
}

void UniformReals(Words words, const UniformShape& shape, double* reals) {
  const RealTag d;
  const auto center = Set(d, shape.center);
  const auto radius = Set(d, shape.radius);
  const auto least = Set(d, shape.least);
  const auto greatest = Set(d, shape.greatest);
  for (int64_t i = 0; i < words.count; i += Lanes(d)) {
    auto real = Add(center, Mul(radius, Mul(SignedReals(words.coarse + i), Set(d, 0x1p-31))));
    // The fine bits are added last. An earlier rounding would leave ties, which favour even values.
    if (words.fine != nullptr) {
      real = Add(real, Mul(radius, Mul(SignedReals(words.fine + i), Set(d, 0x1p-63))));
    }
    StoreU(Min(Max(real, least), greatest), d, reals + i);
  }
}

// The coefficients start with the constant one.
template <typename... Rest>
HWY_INLINE FloatVector Polynomial(FloatVector x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Set(FloatTag(), first);
  } else {
    return Add(Set(FloatTag(), first), Mul(x, Polynomial(x, rest...)));
  }
}

// Calls `visit(first, second)` with the offsets of each vector of pairs. A word in the first half
// of a group is paired with the one at the same place in the second half.
template <typename Visitor>
HWY_INLINE void ForEachPair(int64_t count, Visitor visit) {
  constexpr int64_t kPairs = kWordGroup / 2;
  for (int64_t group = 0; group < count; group += kWordGroup) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < kPairs; i += Lanes(FloatTag())) visit(group + i, group + i + kPairs);
  }
}

// This takes three loops. In a single loop, the chain of dependent operations is too long for a
// processor to overlap one iteration with the next.
void StandardNormals(const uint32_t* words, int64_t count, float* normals) {
  const FloatTag d;
  const hn::RebindToSigned<FloatTag> di;
  // The first word's upper bits give u = m / 2^halvings, with m in [sqrt(1/2), sqrt(2)).
  ForEachPair(count, [=](int64_t first, int64_t second) HWY_ATTR {
    const auto upper = BitCast(di, hn::ShiftRight<1>(LoadU(WordTag(), words + first)));
    const auto scaled = BitCast(di, Add(ConvertTo(d, upper), Set(d, 0.5F)));
    const auto exponent = hn::ShiftRight<23>(Sub(scaled, Set(di, 0x3f3504f3)));
    const auto m = BitCast(d, Sub(scaled, hn::ShiftLeft<23>(exponent)));
    StoreU(Div(Sub(m, Set(d, 1)), Add(m, Set(d, 1))), d, normals + first);
    StoreU(ConvertTo(d, Sub(Set(di, 31), exponent)), d, normals + second);
  });
  // The radius is sqrt(-2 ln u), where ln m = 2 atanh(s). The word's lowest bit gives it a sign.
  ForEachPair(count, [=](int64_t first, int64_t second) HWY_ATTR {
    const auto s = LoadU(d, normals + first);
    const auto halvings = LoadU(d, normals + second);
    const auto square = Sub(Mul(halvings, Set(d, 2 * std::numbers::ln2_v<float>)),
                            Mul(s, Polynomial(Mul(s, s), 4.0F, 4.0F / 3, 4.0F / 5)));
    const auto sign = BitCast(d, hn::ShiftLeft<31>(LoadU(WordTag(), words + first)));
    StoreU(Or(Sqrt(square), sign), d, normals + first);
  });
  ForEachPair(count, [=](int64_t first, int64_t second) HWY_ATTR {
    const auto radius = LoadU(d, normals + first);
    const auto turn = BitCast(di, LoadU(WordTag(), words + second));
    const auto angle = Mul(ConvertTo(d, turn), Set(d, std::numbers::pi_v<float> * 0x1p-32F));
    const auto square = Mul(angle, angle);
    const auto sinc = Polynomial(square, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880);
    const auto cosine =
        Polynomial(square, 1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);
    // Adding zero turns -0 into 0, as adding a mean does in the other dtypes.
    StoreU(Add(Mul(Mul(radius, angle), sinc), Zero(d)), d, normals + first);
    StoreU(Add(Mul(radius, cosine), Zero(d)), d, normals + second);
  });
}

void ScaleNormals(const float* normals, Words words, double mean, double std, double* reals) {
  const RealTag d;
  for (int64_t i = 0; i < words.count; i += Lanes(d)) {
    auto z = PromoteTo(d, LoadU(hn::Rebind<float, RealTag>(), normals + i));
    if (words.fine != nullptr) {
      z = Add(z, Mul(z, Mul(SignedReals(words.fine + i), Set(d, 0x1p-54))));
    }
    StoreU(Add(Set(d, mean), Mul(Set(d, std), z)), d, reals + i);
  }
}

}  // namespace assay::kernel_tests::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::kernel_tests {

void RandomWords(uint64_t key, uint32_t stream, int64_t begin, int64_t count, uint32_t* words) {
  ASSAY_SIMD(RandomWords)(key, stream, begin, count, words);
}

void UniformReals(Words words, const UniformShape& shape, double* reals) {
  ASSAY_SIMD(UniformReals)(words, shape, reals);
}

void StandardNormals(Words words, float* normals) {
  ASSAY_SIMD(StandardNormals)(words.coarse, words.count, normals);
}

void ScaleNormals(const float* normals, Words words, double mean, double std, double* reals) {
  ASSAY_SIMD(ScaleNormals)(normals, words, mean, std, reals);
}

}  // namespace assay::kernel_tests
#endif
