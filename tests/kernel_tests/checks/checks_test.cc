#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "server/kernel_tests/checks/closeness.h"
#include "server/kernel_tests/checks/comparator.h"
#include "server/kernel_tests/stage/staged_call.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Element {
  DType dtype;
  double got;
  double expected;
  double bound;
  bool right;
};

constexpr auto kElements = std::to_array<Element>({
    // One rounding, and no more.
    {DType::kFloat16, 1, 1 + 0x1p-11, 0, true},
    {DType::kFloat16, 1 + 0x1p-10, 1, 0, false},
    {DType::kFloat32, 1.5, 1, 0.5, true},
    {DType::kFloat32, 1.5, 1, 0.49, false},
    {DType::kFloat32, -0.0, 0, 0, true},
    // NaN and infinities must be matched, unless the element is unspecified.
    {DType::kFloat32, kNan, kNan, 0, true},
    {DType::kFloat32, kNan, 1, 1e30, false},
    {DType::kFloat32, 1, kNan, 1e30, false},
    {DType::kFloat32, kInf, kInf, 0, true},
    {DType::kFloat32, -kInf, kInf, 1e30, false},
    {DType::kFloat32, 0x1p127, kInf, 1e30, false},
    {DType::kFloat32, kNan, 1, kInf, true},
    {DType::kFloat32, 2, 1, kNan, false},
    // Overflow rounds to infinity, and does not saturate.
    {DType::kFloat16, kInf, 65520, 0, true},
    {DType::kFloat16, kInf, 65519, 0, false},
    {DType::kFloat16, kInf, 65500, 20, true},
    {DType::kFloat16, -kInf, 65520, 0, false},
    {DType::kFloat16, 65504, 70000, 0, false},
    {DType::kFloat64, -1e308, 1e308, 0, false},
    // A subnormal may become zero, but not another number.
    {DType::kFloat16, 0, 0x1p-15, 0, true},
    {DType::kFloat16, 0, 0x1p-14, 0, false},
    {DType::kFloat16, 0x1p-24, 0x1p-15, 0, false},
});

template <typename T>
ops::Input View(DType dtype, const std::vector<T>& packed, int64_t count) {
  return ops::Input::Viewing({dtype, {count}}, reinterpret_cast<const std::byte*>(packed.data()));
}

v1::Tolerance Fixed(double rtol, double atol) {
  v1::Tolerance tolerance;
  tolerance.mutable_fixed()->set_rtol(rtol);
  tolerance.mutable_fixed()->set_atol(atol);
  return tolerance;
}

TEST(Closeness, JudgesTheEdgesOfEachFormat) {
  for (const auto& [dtype, got, expected, bound, right] : kElements) {
    EXPECT_EQ(Measure(dtype, &got, &expected, bound, /*rounding=*/true).ratio <= 1, right)
        << got << " for " << expected << " within " << bound;
  }
}

TEST(Closeness, JudgesAComplexNumberByItsModulus) {
  const std::array expected = {1000.0, 0.0};
  const auto ratio = [&](std::array<double, 2> got) {
    return Measure(DType::kComplex64, got.data(), expected.data(), 5, /*rounding=*/false).ratio;
  };
  EXPECT_DOUBLE_EQ(ratio({1003, 4}), 1);
  EXPECT_GT(ratio({1004, 4}), 1);
  EXPECT_GT(ratio({1000, kNan}), 1);
}

// It has a vector path for whole pieces, which must miss nothing wherever the element lies.
TEST(Comparator, AgreesWithClosenessAtEveryPosition) {
  constexpr int64_t kCount = 1029;
  for (const Element& element : kElements) {
    for (const int64_t at : {0, 5, 1023, 1024, 1028}) {
      std::vector<double> got(kCount, 1);
      std::vector<double> expected = got;
      std::vector<double> bounds(kCount);
      std::vector<double> packed(kCount);
      got[at] = element.got;
      expected[at] = element.expected;
      bounds[at] = element.bound;
      FromReals(element.dtype, got.data(), kCount, packed.data());
      Comparator comparator;
      comparator.AddOutput(View(element.dtype, packed, kCount), {});
      comparator.Near(0, {0, kCount}, {expected.data(), bounds.data()});
      EXPECT_EQ(comparator.Report(0, "out").mismatches().count(), element.right ? 0 : 1)
          << element.got << " for " << element.expected << " at " << at;
    }
  }
}

TEST(Comparator, KeepsEveryDigitOfAnInteger) {
  const std::vector<int64_t> got = {(int64_t{1} << 53) + 1, INT64_MIN, 7};
  const std::vector<int64_t> expected = {int64_t{1} << 53, INT64_MAX, 7};
  Comparator comparator;
  comparator.AddOutput(View(DType::kInt64, got, 3), {});
  comparator.Exact(0, {0, 3}, expected.data());
  EXPECT_THAT(comparator.Report(0, "out").message(),
              HasSubstr("2 of 3 elements wrong: out[1] is -9223372036854775808"));
}

TEST(Comparator, ExactFreesOnlyNansAndTheSignOfZero) {
  const std::vector<double> got = {-kNan, -0.0, 0};
  const std::vector<double> expected = {kNan, 0, 0x1p-1074};
  Comparator comparator;
  comparator.AddOutput(View(DType::kFloat64, got, 3), {});
  comparator.Exact(0, {0, 3}, expected.data());
  EXPECT_THAT(comparator.Report(0, "out").message(), HasSubstr("1 of 3 elements wrong: out[2]"));
}

TEST(Comparator, PlacesStridedRunsAndCountsThem) {
  const std::vector<int32_t> got = {0, 1, 0, 9};
  const std::array<int32_t, 2> even = {0, 0};
  const std::array<int32_t, 2> odd = {1, 1};
  Comparator comparator;
  comparator.AddOutput(View(DType::kInt32, got, 4), {});
  comparator.Exact(0, {1, 2, 2}, odd.data());
  EXPECT_FALSE(comparator.Complete());
  comparator.Exact(0, {0, 2, 2}, even.data());
  EXPECT_TRUE(comparator.Complete());
  EXPECT_THAT(comparator.Report(0, "out").message(), HasSubstr("1 of 4 elements wrong: out[3]"));
}

TEST(Comparator, NoticesAToleranceThatZerosMeet) {
  const auto blind = [](DType dtype, double value, const v1::Tolerance& tolerance) {
    std::vector<double> packed(1);
    FromReals(dtype, &value, 1, packed.data());
    Comparator comparator;
    comparator.AddOutput(View(dtype, packed, 1), tolerance);
    comparator.Exact(0, {0, 1}, packed.data());
    return comparator.ZerosWouldPass(0);
  };
  for (const DType dtype : {DType::kFloat32, DType::kInt32}) {
    EXPECT_TRUE(blind(dtype, -3, Fixed(1, 0)));
    EXPECT_TRUE(blind(dtype, -3, Fixed(0, 3)));
    EXPECT_FALSE(blind(dtype, -3, Fixed(0.5, 1)));
    EXPECT_FALSE(blind(dtype, 0, Fixed(0, 3)));
  }
}

constexpr Arena::Slot kSlot = {1 << 16, 1 << 16};

Placement Placed(const TensorType& type, Arrangement arrangement, Margin margin = Margin::kGuard) {
  Placement placement = ChooseStrides(type, arrangement);
  Place(placement, kSlot, arrangement, margin);
  return placement;
}

void ExpectPromisesKept(const TensorType& type, Arrangement arrangement, Margin margin) {
  const Placement at = Placed(type, arrangement, margin);
  const bool guarded = margin == Margin::kGuard;
  SCOPED_TRACE(TypeText(type));
  EXPECT_TRUE(kSlot.offset <= at.buffer_begin && at.buffer_begin <= at.offset);
  EXPECT_TRUE(at.end() <= at.buffer_end && at.buffer_end <= kSlot.end());
  // Each side has a whole band, or a band that reaches the guard page.
  EXPECT_TRUE(at.offset - at.buffer_begin >= kBandBytes ||
              (guarded && at.buffer_begin == kSlot.offset));
  EXPECT_TRUE(at.buffer_end - at.end() >= kBandBytes || (guarded && at.buffer_end == kSlot.end()));
  const int64_t element = SizeOf(type.dtype);
  if (arrangement.layout != v1::LAYOUT_OFFSET) {
    EXPECT_EQ(at.offset % (arrangement.cuda ? 256 : 64), 0);
  } else if (arrangement.graph && guarded) {
    EXPECT_TRUE(at.offset % element == 0 && at.offset % 64 != 0);
  } else {
    EXPECT_EQ(at.offset % (2 * element), element);
  }
}

TEST(StagedCall, LeavesNoOutputOfAnEarlierCallWhole) {
  const std::unique_ptr<Arena> arena = Arena::Create().value();
  const ops::Attrs attrs;
  const TensorType type = {DType::kFloat32, {5000}};
  const Invocation invocation = {.entry = "entry",
                                 .attrs = &attrs,
                                 .inputs = {},
                                 .outputs = {{type, std::nullopt}},
                                 .arrangement = {v1::LAYOUT_CONTIGUOUS, false, false},
                                 .launches = {{1, 0, 3}, {2, 0}}};
  ASSERT_TRUE(StagedCall::Make(*arena, invocation).ok());
  std::memset(arena->data(), 0, arena->size());

  const StagedCall staged = StagedCall::Make(*arena, invocation).value();
  const std::byte poison = PoisonOf(type.dtype, false);
  EXPECT_EQ(FirstOtherByte({staged.Output(0).held(), 20'000}, poison), -1);
  const std::vector<ops::Input> kept = staged.KeptOutputs(0);
  ASSERT_EQ(kept.size(), 3);
  for (const ops::Input& output : kept)
    EXPECT_EQ(FirstOtherByte({output.held(), 4096}, poison), -1);
}

TEST(Placement, KeepsItsAlignmentAndItsBands) {
  for (const v1::Layout layout :
       {v1::LAYOUT_CONTIGUOUS, v1::LAYOUT_OFFSET, v1::LAYOUT_TRANSPOSED, v1::LAYOUT_STRIDED}) {
    for (const DType dtype : {DType::kInt8, DType::kFloat32, DType::kComplex128}) {
      for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{6}, Shape{64}, Shape{3, 1, 5}}) {
        for (const int bits : {0, 1, 2, 3}) {
          const Arrangement arrangement = {layout, (bits & 1) != 0, (bits & 2) != 0};
          ExpectPromisesKept({dtype, shape}, arrangement, Margin::kGuard);
          if (arrangement.cuda) ExpectPromisesKept({dtype, shape}, arrangement, Margin::kBands);
        }
      }
    }
  }
}

TEST(Placement, TouchesAGuardPageAtEachEnd) {
  const TensorType odd = {DType::kFloat32, {21}};
  const TensorType even = {DType::kFloat32, {22}};
  EXPECT_LT(kSlot.end() - Placed(odd, {v1::LAYOUT_CONTIGUOUS, false, false}).end(), 64);
  EXPECT_EQ(Placed(odd, {v1::LAYOUT_CONTIGUOUS, true, false}).offset, kSlot.offset);
  EXPECT_EQ(Placed(odd, {v1::LAYOUT_OFFSET, false, false}).end(), kSlot.end());
  EXPECT_EQ(Placed(even, {v1::LAYOUT_OFFSET, true, false}).end(), kSlot.end());
}

TEST(Placement, GivesEachLayoutItsStrides) {
  const TensorType type = {DType::kFloat32, {3, 4}};
  EXPECT_THAT(Placed(type, {v1::LAYOUT_TRANSPOSED, false, false}).strides, ElementsAre(1, 3));
  EXPECT_THAT(Placed(type, {v1::LAYOUT_STRIDED, false, false}).strides, ElementsAre(9, 2));
  EXPECT_THAT(Placed(type, {v1::LAYOUT_STRIDED, true, false}).strides, ElementsAre(5, 1));
  EXPECT_EQ(MostStridedBytes(type), (2 * 9 + 3 * 2 + 1) * 4);
}

}  // namespace
}  // namespace assay::kernel_tests
