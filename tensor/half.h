// The 16-bit floating types, as storage. Conversions round once, to nearest with ties to even.
#ifndef ASSAY_TENSOR_HALF_H_
#define ASSAY_TENSOR_HALF_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace assay {

template <int ExponentBits>
struct Half {
  static constexpr int kFractionBits = 15 - ExponentBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr uint16_t kInfinity = ((1 << ExponentBits) - 1) << kFractionBits;

  Half() = default;

  // Straight from double: going through float would round twice.
  explicit Half(double value) {
    const double magnitude = std::abs(value);
    const int exponent = std::clamp(
        static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, 1 - kBias, kBias + 1);
    // Doubles next to `shifter` lie one unit of this type apart, so the addition does the rounding.
    const double shifter = PowerOfTwo(exponent + 52 - kFractionBits);
    const uint64_t units =
        std::bit_cast<uint64_t>(magnitude + shifter) - std::bit_cast<uint64_t>(shifter);
    const uint64_t rounded = (static_cast<uint64_t>(exponent + kBias - 1) << kFractionBits) + units;
    bits = std::isnan(value) ? kInfinity | 1 << (kFractionBits - 1)
                             : std::min<uint64_t>(rounded, kInfinity);
    bits |= std::signbit(value) ? 0x8000 : 0;
  }

  explicit operator double() const {
    const uint64_t magnitude = bits & 0x7fff;
    const uint64_t aligned = magnitude << (52 - kFractionBits);
    double value = 0;
    if (magnitude >= kInfinity) {
      value = std::bit_cast<double>(aligned | uint64_t{0x7ff} << 52);
    } else if (magnitude >> kFractionBits == 0) {
      value = static_cast<int>(magnitude) * PowerOfTwo(1 - kBias - kFractionBits);
    } else {
      value = std::bit_cast<double>(aligned + (uint64_t{1023 - kBias} << 52));
    }
    return (bits & 0x8000) != 0 ? -value : value;
  }

  uint16_t bits;

 private:
  static double PowerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }
};

using Float16 = Half<5>;
using BFloat16 = Half<8>;

}  // namespace assay

#endif  // ASSAY_TENSOR_HALF_H_
