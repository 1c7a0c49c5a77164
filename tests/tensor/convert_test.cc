#include "tensor/convert.h"

#include <gmock/gmock.h>

#include <numeric>

#include "tensor/float_grid.h"
#include "tests/support/instruction_sets.h"

namespace assay {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

bool SameReal(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

// Every value, every tie between two, and the doubles on either side of each tie.
template <typename T>
void ExpectHalvesMatchScalarCode(DType dtype) {
  std::vector<uint16_t> patterns(1 << 16);
  std::iota(patterns.begin(), patterns.end(), 0);
  std::vector<double> hard = {1e300, -1e300, 5e-324, 0x1p128, 65520, 0x1.ffp127};
  for (const uint16_t bits : patterns) {
    const auto value = static_cast<double>(std::bit_cast<T>(bits));
    const double tie = (value + static_cast<double>(std::bit_cast<T, uint16_t>(bits + 1))) / 2;
    hard.insert(hard.end(), {value, tie, std::nextafter(tie, 0), std::nextafter(tie, 2 * tie)});
  }
  ForEachInstructionSet([&] {
    std::vector<double> reals(patterns.size());
    ToReals(dtype, patterns.data(), std::ssize(patterns), reals.data());
    for (const uint16_t bits : patterns) {
      ASSERT_TRUE(SameReal(reals[bits], static_cast<double>(std::bit_cast<T>(bits)))) << bits;
    }
    std::vector<uint16_t> rounded(hard.size());
    FromReals(dtype, hard.data(), std::ssize(hard), rounded.data());
    for (size_t i = 0; i < hard.size(); ++i) ASSERT_EQ(rounded[i], T(hard[i]).bits) << hard[i];
  });
}

TEST(Convert, Float16RoundsOnce) { ExpectHalvesMatchScalarCode<Float16>(DType::kFloat16); }
TEST(Convert, BFloat16RoundsOnce) { ExpectHalvesMatchScalarCode<BFloat16>(DType::kBFloat16); }

TEST(Convert, Float32KeepsSpecialValuesAtEveryLength) {
  const std::vector<double> values = {1e39,        -1e39,          kInfinite,      NAN,
                                      -0.0,        1e-45,          1e-50,          0.1,
                                      1 + 0x1p-24, 0x1.ffffffp127, 0x1.fffffefp127};
  ForEachInstructionSet([&] {
    for (size_t count = 0; count <= values.size(); ++count) {
      std::vector<float> floats(count + 1, 7);
      std::vector<double> back(count + 1, 7);
      FromReals(DType::kFloat32, values.data(), count, floats.data());
      ToReals(DType::kFloat32, floats.data(), count, back.data());
      for (size_t i = 0; i < count; ++i)
        EXPECT_TRUE(SameReal(back[i], static_cast<float>(values[i]))) << i;
      EXPECT_EQ(floats[count], 7);
      EXPECT_EQ(back[count], 7);
    }
  });
}

TEST(Convert, IntegersTruncateAndSaturate) {
  const std::array reals = {-1.9, 1.9, 300.0, -kInfinite, double{NAN}};
  std::array<int8_t, 5> bytes = {};
  FromReals(DType::kInt8, reals.data(), 5, bytes.data());
  EXPECT_THAT(bytes, testing::ElementsAre(-1, 1, 127, -128, 0));
}

TEST(FloatGrid, BracketsValues) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
    for (const double value : {0.0, -0.0, 0.1, -0.1, 1.0, -1.0, 1e-300, -1e-300, 1e300, -1e300}) {
      const int64_t below = OrdinalAtOrBelow(dtype, value);
      EXPECT_LE(ValueOfOrdinal(dtype, below), value);
      EXPECT_GT(ValueOfOrdinal(dtype, below + 1), value);
      EXPECT_EQ(OrdinalAtOrAbove(dtype, value), RoundTo(dtype, value) == value ? below : below + 1);
    }
  }
}

}  // namespace
}  // namespace assay
