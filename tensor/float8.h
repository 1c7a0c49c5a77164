// The 8-bit floating types, as storage. Conversions round once, to nearest with ties to even.
#ifndef ASSAY_TENSOR_FLOAT8_H_
#define ASSAY_TENSOR_FLOAT8_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace assay {

// A value past the range becomes an infinity, or NaN in a type that has none.
template <int ExponentBits>
struct Float8 {
  static constexpr int kFractionBits = 7 - ExponentBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr uint8_t kNan = 0x7f;
  // The first magnitude that is no number. e4m3fn spends only one on that.
  static constexpr uint8_t kOverflow = ExponentBits == 4 ? kNan : 0x7c;

  Float8() = default;

  explicit Float8(double value) {
    const double magnitude = std::min(std::abs(value), 0x1p20);
    bits = kNan;
    if (!std::isnan(value)) {
      const int exponent = magnitude == 0 ? 1 - kBias : std::max(std::ilogb(magnitude), 1 - kBias);
      const int units =
          static_cast<int>(std::nearbyint(std::ldexp(magnitude, kFractionBits - exponent)));
      bits = std::min<int>(((exponent + kBias - 1) << kFractionBits) + units, kOverflow);
    }
    bits |= std::signbit(value) ? 0x80 : 0;
  }

  explicit operator double() const {
    static const std::array<double, 256> values = AllValues();
    return values[bits];
  }

  uint8_t bits;

 private:
  static std::array<double, 256> AllValues() {
    std::array<double, 256> values = {};
    for (int i = 0; i < 128; ++i) {
      const int field = std::max(i >> kFractionBits, 1);
      values[i] = std::ldexp(i - ((field - 1) << kFractionBits), field - kBias - kFractionBits);
      if (i >= kOverflow) values[i] = i == kOverflow && ExponentBits == 5 ? INFINITY : NAN;
      values[128 + i] = -values[i];
    }
    return values;
  }
};

using Float8E4M3 = Float8<4>;
using Float8E5M2 = Float8<5>;

}  // namespace assay

#endif  // ASSAY_TENSOR_FLOAT8_H_
