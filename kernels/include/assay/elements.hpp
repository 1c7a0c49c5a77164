// The element types that C++ lacks on the host or on the device. kernel.hpp includes this file.
#ifndef ASSAY_ELEMENTS_HPP_
#define ASSAY_ELEMENTS_HPP_

#include <cstdint>
#include <cstring>
#include <type_traits>

// Marks a function that both the host and a CUDA kernel may call.
#ifdef __CUDACC__
#define ASSAY_HOST_DEVICE __host__ __device__
#else
#define ASSAY_HOST_DEVICE
#endif

namespace assay {
inline namespace kernel_v1 {
namespace detail {

template <typename To, typename From>
ASSAY_HOST_DEVICE inline To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Rounds to odd, so that rounding the result again to fewer bits is as good as rounding once.
ASSAY_HOST_DEVICE inline float RoundToOdd(double value) {
  const auto nearest = static_cast<float>(value);
  const bool above = nearest > value;
  if (!above && !(nearest < value)) return nearest;
  const uint32_t toward_zero = BitCast<uint32_t>(nearest) - (above == (value > 0) ? 1 : 0);
  return BitCast<float>(toward_zero | 1);
}

// The host's conversions choose between values and never branch, so that loops vectorize.
struct HalfFormat {
  ASSAY_HOST_DEVICE static uint16_t Encode(float value) {
#ifdef __CUDA_ARCH__
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const auto bits = BitCast<uint32_t>(value);
    const auto size = static_cast<int32_t>(bits & 0x7fffffff);
    // Floats next to 0.5 are as far apart as subnormal halves, so the addition does the rounding.
    const int32_t subnormal = BitCast<int32_t>(BitCast<float>(size) + 0.5F) - 0x3f000000;
    const int32_t normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const int32_t finite = size < (113 << 23) ? subnormal : normal;
    const int32_t beyond = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    return static_cast<uint16_t>((bits >> 16 & 0x8000) | (size < (143 << 23) ? finite : beyond));
#endif
  }

  ASSAY_HOST_DEVICE static float Decode(uint16_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const int32_t size = bits & 0x7fff;
    const auto subnormal = BitCast<uint32_t>(static_cast<float>(size) * 0x1p-24F);
    const uint32_t normal = (size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23);
    return BitCast<float>((bits & 0x8000U) << 16 | (size < 0x400 ? subnormal : normal));
#endif
  }
};

struct BFloat16Format {
  ASSAY_HOST_DEVICE static uint16_t Encode(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const auto bits = BitCast<uint32_t>(value);
    const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return static_cast<uint16_t>((value != value ? 0x7fc00000 : rounded) >> 16);
#endif
  }

  ASSAY_HOST_DEVICE static float Decode(uint16_t bits) {
    return BitCast<float>(uint32_t{bits} << 16);
  }
};

template <typename Format>
struct Float16 {
  Float16() = default;
  ASSAY_HOST_DEVICE explicit Float16(float value) : bits(Format::Encode(value)) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  ASSAY_HOST_DEVICE explicit Float16(Number value)
      : Float16(RoundToOdd(static_cast<double>(value))) {}

  // NOLINTNEXTLINE(google-explicit-constructor): widening is exact.
  ASSAY_HOST_DEVICE operator float() const { return Format::Decode(bits); }

  uint16_t bits;
};

// `kGreatestBits` encodes the greatest finite value. The next code stands for overflow: it is an
// infinity, unless it is the last code, which is always NaN.
template <int kFractionBits, int kGreatestBits>
struct Float8 {
  Float8() = default;
  ASSAY_HOST_DEVICE explicit Float8(float value) : bits(Encode(value, kGreatestBits + 1)) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  ASSAY_HOST_DEVICE explicit Float8(Number value)
      : Float8(RoundToOdd(static_cast<double>(value))) {}

  ASSAY_HOST_DEVICE static Float8 Saturated(float value) {
    Float8 result;
    result.bits = Encode(value, kGreatestBits);
    return result;
  }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  ASSAY_HOST_DEVICE static Float8 Saturated(Number value) {
    return Saturated(RoundToOdd(static_cast<double>(value)));
  }

  // NOLINTNEXTLINE(google-explicit-constructor): widening is exact.
  ASSAY_HOST_DEVICE operator float() const {
    const int32_t size = bits & 0x7f;
    const auto subnormal = BitCast<uint32_t>(static_cast<float>(size) * kLeast);
    const uint32_t normal = (size << kDropped) + kRebias;
    const uint32_t finite = size < (1 << kFractionBits) ? subnormal : normal;
    const uint32_t beyond = kHasInfinity && size == kGreatestBits + 1 ? 0x7f800000 : 0x7fc00000;
    return BitCast<float>((bits & 0x80U) << 24 | (size <= kGreatestBits ? finite : beyond));
  }

  uint8_t bits;

 private:
  static constexpr int kNan = 0x7f;
  static constexpr bool kHasInfinity = kGreatestBits + 1 < kNan;
  static constexpr int kBias = (1 << (6 - kFractionBits)) - 1;
  static constexpr int kDropped = 23 - kFractionBits;  // Of a float's fraction bits.
  static constexpr int kRebias = (127 - kBias) << 23;
  static constexpr float kLeast = 1.0F / (1 << (kBias - 1 + kFractionBits));

  ASSAY_HOST_DEVICE static uint8_t Encode(float value, int32_t overflow) {
    const auto wide = BitCast<uint32_t>(value);
    const auto size = static_cast<int32_t>(wide & 0x7fffffff);
    // Floats next to kShift are as far apart as the subnormals, so the addition does the rounding.
    constexpr float kShift = kLeast * 0x1p23F;
    const int32_t subnormal =
        BitCast<int32_t>(BitCast<float>(size) + kShift) - BitCast<int32_t>(kShift);
    const int32_t normal =
        (size - kRebias + (1 << (kDropped - 1)) - 1 + (size >> kDropped & 1)) >> kDropped;
    const int32_t rounded = size < kRebias + (1 << 23) ? subnormal : normal;
    const int32_t beyond = size > 0x7f800000 ? kNan : overflow;
    return static_cast<uint8_t>((wide >> 24 & 0x80) |
                                (rounded <= kGreatestBits ? rounded : beyond));
  }
};

}  // namespace detail

// float16 and bfloat16, laid out as CUDA's __half and __nv_bfloat16. They widen to float by
// themselves. `Half(value)` rounds a float or a double once, to nearest with ties to even.
using Half = detail::Float16<detail::HalfFormat>;
using BFloat16 = detail::Float16<detail::BFloat16Format>;

// float8_e4m3fn and float8_e5m2, laid out as CUDA's __nv_fp8_e4m3 and __nv_fp8_e5m2. They widen
// and round as Half does. Their greatest values are 448 and 57344. Past that, `T(value)` gives NaN
// in the first, which has no infinity, and an infinity in the second. `T::Saturated(value)` gives
// the greatest value instead, as CUDA's constructors do. NaN stays NaN.
using Float8E4M3FN = detail::Float8<3, 0x7e>;
using Float8E5M2 = detail::Float8<2, 0x7b>;

// complex64 and complex128, laid out as CUDA's cuFloatComplex and cuDoubleComplex.
template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
  friend ASSAY_HOST_DEVICE Complex operator+(Complex x, Complex y) {
    return {x.real + y.real, x.imag + y.imag};
  }
  friend ASSAY_HOST_DEVICE Complex operator-(Complex x, Complex y) {
    return {x.real - y.real, x.imag - y.imag};
  }
  friend ASSAY_HOST_DEVICE Complex operator*(Complex x, Complex y) {
    return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
  }
  // Scales `y` first, because its squared modulus may overflow or vanish.
  friend ASSAY_HOST_DEVICE Complex operator/(Complex x, Complex y) {
    const Real real_size = y.real < 0 ? -y.real : y.real;
    const Real imag_size = y.imag < 0 ? -y.imag : y.imag;
    const Real scale = real_size < imag_size ? imag_size : real_size;
    const Complex unit = {y.real / scale, y.imag / scale};
    const Real norm = unit.real * unit.real + unit.imag * unit.imag;
    const Complex scaled = x * Complex{unit.real / norm, -unit.imag / norm};
    return {scaled.real / scale, scaled.imag / scale};
  }

  Real real;
  Real imag;
};

// The type to compute in for elements of type T: float for the narrower floats, else T itself.
template <typename T>
using Compute =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16> ||
                           std::is_same_v<T, Float8E4M3FN> || std::is_same_v<T, Float8E5M2>,
                       float, T>;

}  // namespace kernel_v1
}  // namespace assay

#endif  // ASSAY_ELEMENTS_HPP_
