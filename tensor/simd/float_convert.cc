#include "tensor/simd/float_convert.h"

#include "tensor/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/simd/float_convert.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include "tensor/simd/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename D>
HWY_INLINE hn::Vec<D> FloatsOf(D d, const float* from) {
  return LoadU(d, from);
}

template <typename D>
HWY_INLINE auto BitsOf(D /*d*/, const uint16_t* from) {
  return PromoteTo(hn::Rebind<int32_t, D>(), LoadU(hn::Rebind<uint16_t, D>(), from));
}

template <typename D>
HWY_INLINE hn::Vec<D> FloatsOf(D d, const BFloat16* from) {
  return BitCast(d, hn::ShiftLeft<16>(BitsOf(d, &from->bits)));
}

// Highway's own promotion does not keep infinities and NaN on every target.
template <typename D>
HWY_INLINE hn::Vec<D> FloatsOf(D d, const Float16* from) {
  const hn::Rebind<int32_t, D> di;
  const auto bits = BitsOf(d, &from->bits);
  const auto magnitude = And(bits, Set(di, 0x7fff));
  const auto rebias = Set(di, (127 - Float16::kBias) << 23);
  const auto special = IfThenElseZero(Gt(magnitude, Set(di, Float16::kInfinity - 1)), rebias);
  const auto normal = Add(Add(hn::ShiftLeft<13>(magnitude), rebias), special);
  const auto subnormal = BitCast(di, Mul(ConvertTo(d, magnitude), Set(d, 0x1p-24F)));
  const auto value = IfThenElse(Lt(magnitude, Set(di, 0x400)), subnormal, normal);
  return BitCast(d, Or(value, hn::ShiftLeft<16>(Xor(bits, magnitude))));
}

template <typename T>
void Widen(const T* from, int64_t count, double* to) {
  ForEachVector<double>(count, [=]<typename D>(D d, int64_t i) HWY_ATTR {
    StoreU(PromoteTo(d, FloatsOf(hn::Rebind<float, D>(), from + i)), d, to + i);
  });
}

template <typename D>
HWY_INLINE void StoreRounded(D d, hn::Vec<D> value, float* to) {
  const hn::Rebind<float, D> df;
  if constexpr (hn::MaxLanes(d) == 1) {
    *to = static_cast<float>(GetLane(value));  // Highway's scalar target saturates.
  } else {
    StoreU(DemoteTo(df, value), df, to);
  }
}

// As in Half's constructor, an addition does the rounding.
template <typename D, int ExponentBits>
HWY_INLINE void StoreRounded(D d, hn::Vec<D> value, Half<ExponentBits>* to) {
  using H = Half<ExponentBits>;
  const hn::RebindToUnsigned<D> du;
  const auto power = [&](uint64_t biased) HWY_ATTR { return BitCast(d, Set(du, biased << 52)); };
  const auto least_normal = power(1024 - H::kBias);
  const auto magnitude = Min(Abs(value), power(1024 + H::kBias));
  const auto binade = BitCast(du, Max(And(magnitude, power(0x7ff)), least_normal));
  const auto shifter = Add(binade, Set(du, uint64_t{52 - H::kFractionBits} << 52));
  const auto units = Sub(BitCast(du, Add(magnitude, BitCast(d, shifter))), shifter);
  const auto exponent =
      hn::ShiftRight<52 - H::kFractionBits>(Sub(binade, BitCast(du, least_normal)));
  const auto nan = Set(du, H::kInfinity | 1 << (H::kFractionBits - 1));
  const auto bits = IfThenElse(RebindMask(du, IsNaN(value)), nan, Add(exponent, units));
  const auto sign = hn::ShiftRight<48>(BitCast(du, And(value, SignBit(d))));
  const hn::Rebind<uint16_t, D> d16;
  StoreU(TruncateTo(d16, Or(bits, sign)), d16, &to->bits);
}

template <typename T>
void Narrow(const double* from, int64_t count, T* to) {
  ForEachVector<double>(
      count, [=](auto d, int64_t i) HWY_ATTR { StoreRounded(d, LoadU(d, from + i), to + i); });
}

}  // namespace assay::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::simd {

void Widen(const Float16* from, int64_t count, double* to) {
  ASSAY_SIMD(Widen<Float16>)(from, count, to);
}
void Widen(const BFloat16* from, int64_t count, double* to) {
  ASSAY_SIMD(Widen<BFloat16>)(from, count, to);
}
void Widen(const float* from, int64_t count, double* to) {
  ASSAY_SIMD(Widen<float>)(from, count, to);
}

void Narrow(const double* from, int64_t count, Float16* to) {
  ASSAY_SIMD(Narrow<Float16>)(from, count, to);
}
void Narrow(const double* from, int64_t count, BFloat16* to) {
  ASSAY_SIMD(Narrow<BFloat16>)(from, count, to);
}
void Narrow(const double* from, int64_t count, float* to) {
  ASSAY_SIMD(Narrow<float>)(from, count, to);
}

}  // namespace assay::simd
#endif
