#include <gtest/gtest.h>

#include <assay/kernel.hpp>
#include <bit>
#include <cmath>

namespace assay {
namespace {

// Checks every value of T, and the numbers around each tie, against the format's definition.
template <typename T, int kFractionBits>
void CheckSixteenBitFloat() {
  constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  constexpr int kInfinity = (2 * kBias + 1) << kFractionBits;
  const auto define = [](int bits) {
    const int exponent = bits >> kFractionBits;
    const int fraction = bits % (1 << kFractionBits) + (exponent > 0 ? 1 << kFractionBits : 0);
    return std::ldexp(fraction, std::max(exponent, 1) - kBias - kFractionBits);
  };
  for (const int sign : {0, 0x8000}) {
    const double unit = sign ? -1 : 1;
    for (int size = 0; size < kInfinity; ++size) {
      const int bits = sign | size;
      const double value = unit * define(size);
      ASSERT_EQ(T(value).bits, bits);
      ASSERT_EQ(static_cast<float>(T(value)), value);

      const double tie = (value + unit * define(size + 1)) / 2;
      const auto narrow_tie = static_cast<float>(tie);
      ASSERT_EQ(T(tie).bits, bits + bits % 2);
      ASSERT_EQ(T(narrow_tie).bits, bits + bits % 2);
      ASSERT_EQ(T(std::nextafter(tie, 0.0)).bits, bits);
      ASSERT_EQ(T(std::nextafter(tie, 2 * tie)).bits, bits + 1);
      ASSERT_EQ(T(std::nextafter(narrow_tie, 0.0F)).bits, bits);
      ASSERT_EQ(T(std::nextafter(narrow_tie, 2 * narrow_tie)).bits, bits + 1);
    }
    EXPECT_EQ(T(unit * 1e300).bits, sign | kInfinity);
    EXPECT_EQ(T(unit * 1e-300).bits, sign);
    EXPECT_EQ(static_cast<float>(T(unit * INFINITY)), unit * INFINITY);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(T(NAN))));
  EXPECT_TRUE(std::isnan(static_cast<float>(T(std::nanf("0x3fffff")))));
  EXPECT_TRUE(std::isnan(static_cast<float>(T(std::nan("")))));
}

TEST(ElementsTest, HalfRoundsOnceToNearestEven) { CheckSixteenBitFloat<Half, 10>(); }

TEST(ElementsTest, BFloat16RoundsOnceToNearestEven) { CheckSixteenBitFloat<BFloat16, 7>(); }

// Checks all 256 values of T, and the numbers around each tie, against the format's definition.
// The codes above `kGreatest` are NaN, except that the first may be an infinity.
template <typename T, int kFractionBits, int kBias, int kGreatest, bool kHasInfinity>
void CheckEightBitFloat() {
  const auto define = [](int bits) {
    const int exponent = bits >> kFractionBits;
    const int fraction = bits % (1 << kFractionBits) + (exponent > 0 ? 1 << kFractionBits : 0);
    return std::ldexp(fraction, std::max(exponent, 1) - kBias - kFractionBits);
  };
  const auto decode = [](int bits) -> float {
    return std::bit_cast<T>(static_cast<uint8_t>(bits));
  };
  for (const int sign : {0, 0x80}) {
    const double unit = sign ? -1 : 1;
    const auto expect_size = [&](auto value, int size) {
      EXPECT_EQ(T(value).bits, sign | size) << value;
      EXPECT_EQ(T::Saturated(value).bits, sign | std::min(size, kGreatest)) << value;
    };
    for (int size = 0; size <= kGreatest; ++size) {
      const double value = unit * define(size);
      EXPECT_EQ(decode(sign | size), value);
      EXPECT_EQ(std::signbit(decode(sign | size)), sign != 0);
      expect_size(value, size);

      const auto check_tie = [&]<typename Real>(Real tie) {
        expect_size(tie, size + size % 2);
        expect_size(std::nextafter(tie, Real{0}), size);
        expect_size(std::nextafter(tie, 2 * tie), size + 1);
      };
      const double tie = (value + unit * define(size + 1)) / 2;
      check_tie(tie);
      check_tie(static_cast<float>(tie));
    }
    for (int size = kGreatest + 1; size < 0x80; ++size) {
      if (kHasInfinity && size == kGreatest + 1) {
        EXPECT_EQ(decode(sign | size), unit * INFINITY);
      } else {
        EXPECT_TRUE(std::isnan(decode(sign | size))) << size;
      }
    }
    for (const double huge : {1e6, 1e300, double{INFINITY}})
      expect_size(unit * huge, kGreatest + 1);
    for (const double tiny : {1e-40, 1e-300}) expect_size(unit * tiny, 0);
    expect_size(static_cast<int64_t>(unit) * INT64_MAX, kGreatest + 1);
  }
  for (const float nan : {NAN, -NAN, std::nanf("0x3fffff")}) {
    EXPECT_TRUE(std::isnan(static_cast<float>(T(nan))));
    EXPECT_TRUE(std::isnan(static_cast<float>(T::Saturated(nan))));
    EXPECT_TRUE(std::isnan(static_cast<float>(T::Saturated(double{nan}))));
  }
}

TEST(ElementsTest, Float8E4M3FNRoundsOnceAndOverflowsToNan) {
  CheckEightBitFloat<Float8E4M3FN, 3, 7, 0x7e, false>();
  EXPECT_EQ(Float8E4M3FN::Saturated(INFINITY), 448);
}

TEST(ElementsTest, Float8E5M2RoundsOnceAndOverflowsToInfinity) {
  CheckEightBitFloat<Float8E5M2, 2, 15, 0x7b, true>();
  EXPECT_EQ(Float8E5M2::Saturated(INFINITY), 57344);
}

TEST(ElementsTest, TheNarrowFloatsConvertToOneAnother) {
  EXPECT_EQ(Float8E4M3FN(Half(1.5F)), 1.5F);
  EXPECT_EQ(Float8E4M3FN::Saturated(Float8E5M2(1024)), 448);
  EXPECT_EQ(BFloat16(Float8E5M2(-3)), -3);
  static_assert(std::is_same_v<Compute<Float8E4M3FN>, float>);
  static_assert(std::is_same_v<Compute<Float8E5M2>, float>);
}

TEST(ElementsTest, ComplexDivisionSurvivesExtremeMagnitudes) {
  for (const float size : {1e-30F, 1.0F, 1e30F}) {
    const Complex<float> divisor = {3 * size, -4 * size};
    const Complex<float> quotient = (Complex<float>{1, 2} * divisor) / divisor;
    EXPECT_FLOAT_EQ(quotient.real, 1);
    EXPECT_FLOAT_EQ(quotient.imag, 2);
  }
}

}  // namespace
}  // namespace assay
