#include "tensor/half.h"

#include <gtest/gtest.h>

#include <cmath>

namespace assay {
namespace {

template <typename T>
class HalfTest : public testing::Test {
 protected:
  static double ValueOf(int bits) { return static_cast<double>(std::bit_cast<T>(uint16_t(bits))); }
};
using HalfTypes = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(HalfTest, HalfTypes, testing::internal::DefaultNameGenerator);

TYPED_TEST(HalfTest, EveryValueRoundsToNearestWithTiesToEven) {
  for (int bits = 0; bits + 1 < TypeParam::kInfinity; ++bits) {
    const double value = this->ValueOf(bits);
    const double tie = (value + this->ValueOf(bits + 1)) / 2;
    ASSERT_EQ(TypeParam(-value).bits, bits | 0x8000);
    ASSERT_EQ(TypeParam(std::nextafter(tie, 0)).bits, bits);
    ASSERT_EQ(TypeParam(tie).bits, bits + bits % 2);
    ASSERT_EQ(TypeParam(std::nextafter(tie, INFINITY)).bits, bits + 1);
  }
}

TYPED_TEST(HalfTest, KeepsSpecialValues) {
  EXPECT_EQ(TypeParam(1e300).bits, TypeParam::kInfinity);
  EXPECT_EQ(static_cast<double>(TypeParam(-INFINITY)), -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<double>(TypeParam(NAN))));
}

TEST(Float16Test, HasTheStandardEncoding) {
  EXPECT_EQ(Float16(1.0).bits, 0x3c00);
  EXPECT_EQ(Float16(0x1p-24).bits, 1);
  EXPECT_EQ(Float16(65519.0).bits, 0x7bff);
  EXPECT_EQ(Float16(65520.0).bits, 0x7c00);
  EXPECT_EQ(BFloat16(3.14).bits, 0x4049);
}

}  // namespace
}  // namespace assay
