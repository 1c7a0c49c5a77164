#include "server/kernel_tests/generate/generate.h"

#include <Random123/threefry.h>

#include <bit>
#include <numeric>
#include <set>

#include "server/kernel_tests/generate/distinct.h"
#include "server/kernel_tests/generate/draws.h"
#include "tensor/convert.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/status_matchers.h"

namespace assay::kernel_tests {
namespace {

using ops::Fill;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Lt;

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();

std::vector<uint8_t> Bytes(const Fill& fill, const TensorType& type, uint64_t seed = 1) {
  std::vector<uint8_t> bytes(type.bytes());
  MakeGenerator(fill, type, seed)(0, type.elements(), bytes.data());
  return bytes;
}

std::vector<double> Reals(const Fill& fill, const TensorType& type) {
  std::vector<double> reals(type.elements() * Parts(type.dtype));
  ToReals(type.dtype, Bytes(fill, type).data(), type.elements(), reals.data());
  return reals;
}

template <typename T>
std::set<T> SetOf(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

std::vector<Fill> EveryKind() {
  return {{},
          {Fill::Uniform{-3, 100}},
          {Fill::Normal{5, 20}, 2.5},
          {Fill::Integers{kLeast, kGreatest}},
          {Fill::Integers{0, 1}, 7, {{NAN, 3}, Fill::Sprinkle::kAnywhere, 0.1}},
          {Fill::Constant{std::complex<double>(1, 2)}, 0, {{9}, Fill::Sprinkle::kOncePerRow}},
          {Fill::Distinct{}, 0, {{-1}, Fill::Sprinkle::kRowStart, 0.5}},
          {Fill::Magnitudes{1e-3, 1e3}, 0, {{0}, Fill::Sprinkle::kRowEnd, 1}}};
}

TEST(RandomWords, AreThreefrys) {
  constexpr int64_t kBegin = (int64_t{5} << 34) + 3 * kWordGroup;
  ForEachInstructionSet([] {
    std::array<uint32_t, kWordGroup> words = {};
    RandomWords(0x0123456789abcdef, 7, kBegin, kWordGroup, words.data());
    for (uint32_t lane = 0; lane < 16; ++lane) {
      const auto block =
          threefry4x32_R(12, {{48 + lane, 5, 7, 0}}, {{0x89abcdef, 0x01234567, 0, 0}});
      for (int word = 0; word < 4; ++word) EXPECT_EQ(words[16 * word + lane], block.v[word]);
    }
  });
}

// These words give a radius of -0, as about one pair in 2^26 does.
TEST(StandardNormals, GiveZeroNoSign) {
  ForEachInstructionSet([] {
    std::array<uint32_t, kWordGroup> words = {};
    words.fill(UINT32_MAX);
    std::fill_n(words.rbegin(), kWordGroup / 4, 1);
    std::array<float, kWordGroup> normals = {};
    StandardNormals({words.data(), nullptr, kWordGroup}, normals.data());
    for (const float normal : normals) EXPECT_EQ(std::bit_cast<uint32_t>(normal), 0);
  });
}

// A replay command relies on these values, on any host and in any later version.
TEST(Generate, GivesTheSameBytesOnEveryInstructionSet) {
  ForEachInstructionSet([] {
    uint64_t of_others = 0;
    uint64_t of_float8 = 0;
    for (const DType dtype : kAllDTypes) {
      uint64_t& digest = IsFloat8(dtype) ? of_float8 : of_others;
      for (const Fill& fill : EveryKind()) {
        for (const uint8_t byte : Bytes(fill, {dtype, {30, 101}}))
          digest = (digest ^ byte) * 0x100000001b3;
      }
    }
    EXPECT_EQ(of_others, 14037044241574613495U);
    EXPECT_EQ(of_float8, 9989714846087387218U);
  });
}

TEST(Generate, IgnoresHowReadsAreCutButNotTheSeed) {
  for (const DType dtype : kAllDTypes) {
    for (const Fill& fill : EveryKind()) {
      const TensorType type = {dtype, {40, 67}};
      const auto producer = MakeGenerator(fill, type, 1);
      std::vector<uint8_t> pieces(type.bytes());
      for (int64_t begin = 0, count = 1; begin < type.elements(); begin += count, count *= 3) {
        producer(begin, std::min(count, type.elements() - begin), &pieces[begin * SizeOf(dtype)]);
      }
      EXPECT_EQ(pieces, Bytes(fill, type)) << Name(dtype) << " " << fill.kind.index();
      if (IsInexact(dtype)) {
        EXPECT_NE(pieces, Bytes(fill, type, 2));
      }
    }
  }
}

TEST(Generate, DoesNotWrapAt32Bits) {
  const auto producer = MakeGenerator({}, {DType::kFloat32, {int64_t{1} << 40}}, 1);
  std::set<float> values;
  for (const int shift : {6, 31, 32, 34, 36}) {
    float value = 0;
    producer(int64_t{1} << shift, 1, &value);
    values.insert(value);
  }
  EXPECT_EQ(values.size(), 5);
}

TEST(Generate, UniformStaysBelowHighAfterRounding) {
  EXPECT_THAT(Reals({Fill::Uniform{-5, 10}}, {DType::kBFloat16, {20'000}}),
              Each(AllOf(Ge(-5), Lt(10))));
  EXPECT_THAT(Reals({Fill::Uniform{0.1, 0.11}}, {DType::kFloat16, {5'000}}),
              Each(AllOf(Ge(0.1), Lt(0.11))));
  EXPECT_THAT(Reals({Fill::Uniform{-1e308, 1e308}}, {DType::kFloat64, {99}}),
              Each(AllOf(Ge(-1e308), Lt(1e308))));
  EXPECT_THAT(SetOf(Reals({Fill::Uniform{-1.5, 3}}, {DType::kUint8, {99}})), ElementsAre(0, 1, 2));
}

TEST(Generate, FloatsUseTheirLastBit) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64}) {
    for (const Fill& fill : {Fill{}, Fill{Fill::Uniform{1, 2}}, Fill{Fill::Magnitudes{0.1, 9}}}) {
      const std::vector<uint8_t> bytes = Bytes(fill, {dtype, {4000}});
      int odd = 0;
      for (size_t i = 0; i < bytes.size(); i += SizeOf(dtype)) odd += bytes[i] & 1;
      EXPECT_NEAR(odd, 2000, 200) << Name(dtype) << " " << fill.kind.index();
    }
  }
}

TEST(Generate, IntegersCoverTheirRange) {
  EXPECT_THAT(SetOf(Reals({Fill::Integers{-2, 1}}, {DType::kInt16, {200}})),
              ElementsAre(-2, -1, 0, 1));
  std::vector<int64_t> wide(100);
  MakeGenerator({Fill::Integers{kGreatest - 1, kGreatest}}, {DType::kInt64, {100}}, 1)(0, 100,
                                                                                       wide.data());
  EXPECT_THAT(SetOf(wide), ElementsAre(kGreatest - 1, kGreatest));
  MakeGenerator({Fill::Integers{kLeast, kGreatest}}, {DType::kInt64, {100}}, 1)(0, 100,
                                                                                wide.data());
  EXPECT_LT(std::ranges::min(wide), kLeast / 2);
  EXPECT_GT(std::ranges::max(wide), kGreatest / 2);
}

TEST(Generate, DistinctRowsHaveNoTiesUpToEveryValueOfTheType) {
  for (const DType dtype : kAllDTypes) {
    for (const int64_t wanted : {1, 2, 100, 513, 5000, 70'000}) {
      if (IsComplex(dtype) || (wanted > 5000 && SizeOf(dtype) > 2)) continue;
      const int64_t length = std::min(wanted, LongestDistinctRow(dtype));
      const std::vector<double> row = Reals({Fill::Distinct{}}, {dtype, {length}});
      EXPECT_EQ(SetOf(row).size(), length) << Name(dtype);
      EXPECT_TRUE(std::ranges::all_of(row, [](double x) { return std::isfinite(x); }));
      EXPECT_TRUE(length < 100 || !std::ranges::is_sorted(row));
    }
  }
}

TEST(Generate, MagnitudesSpreadOverExponentsAndSigns) {
  std::map<int, int> counts;
  for (const double x : Reals({Fill::Magnitudes{0x1p-40, 0x1p40}}, {DType::kFloat64, {8000}})) {
    ++counts[(std::ilogb(x) + 40) / 20 * 2 + (x < 0 ? 1 : 0)];
  }
  EXPECT_EQ(counts.size(), 8);
  for (const auto& [bin, count] : counts) EXPECT_NEAR(count, 1000, 150) << bin;
}

TEST(Generate, RampRisesAlongEachRow) {
  EXPECT_THAT(Reals({Fill::Constant{int64_t{1}}, 4}, {DType::kInt32, {2, 3}}),
              ElementsAre(1, 3, 5, 1, 3, 5));
  EXPECT_THAT(Reals({Fill::Constant{int64_t{1}}, 4}, {DType::kComplex64, {2}}),
              ElementsAre(1, 0, 5, 4));
  EXPECT_THAT(Reals({Fill::Constant{int64_t{1}}, 1e30}, {DType::kInt8, {2}}), ElementsAre(1, 127));
  EXPECT_THAT(Reals({Fill::Constant{int64_t{1}}, 4}, {DType::kFloat16, {}}), ElementsAre(1));
}

std::set<std::vector<double>> SprinkledRows(Fill::Sprinkle::Where where, double fraction) {
  const auto all =
      Reals({Fill::Constant{int64_t{0}}, 0, {{1}, where, fraction}}, {DType::kFloat32, {100, 3}});
  std::set<std::vector<double>> rows;
  for (auto row = all.begin(); row != all.end(); row += 3) rows.emplace(row, row + 3);
  return rows;
}

TEST(Generate, SprinklesWhereAsked) {
  using Rows = std::set<std::vector<double>>;
  EXPECT_EQ(SprinkledRows(Fill::Sprinkle::kOncePerRow, 0), (Rows{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}));
  EXPECT_EQ(SprinkledRows(Fill::Sprinkle::kRowStart, 1), (Rows{{1, 0, 0}, {1, 1, 0}}));
  EXPECT_EQ(SprinkledRows(Fill::Sprinkle::kRowEnd, 0.5), (Rows{{0, 0, 1}}));
  EXPECT_EQ(SprinkledRows(Fill::Sprinkle::kAnywhere, 1), (Rows{{1, 1, 1}}));
  const auto values =
      Reals({Fill::Constant{int64_t{1}}, 0, {{NAN, INFINITY}, {}, 0.2}}, {DType::kInt8, {10'000}});
  EXPECT_NEAR(std::ranges::count(values, 0), 1000, 150);
  EXPECT_NEAR(std::ranges::count(values, 127), 1000, 150);
}

TEST(CheckFill, NamesTheCause) {
  const auto expect_refusal = [](const Fill& fill, DType dtype, const std::string& cause) {
    EXPECT_THAT(CheckFill(fill, {dtype, {300}}),
                IsError(absl::StatusCode::kInvalidArgument, cause));
  };
  expect_refusal({Fill::Uniform{1, 1}}, DType::kFloat32, "low < high");
  expect_refusal({Fill::Uniform{0, NAN}}, DType::kFloat32, "finite");
  expect_refusal({Fill::Uniform{0, 1e6}}, DType::kFloat16, "float16 cannot hold 1000000");
  expect_refusal({Fill::Uniform{0.2, 0.8}}, DType::kInt32, "int32 has no value");
  expect_refusal({Fill::Normal{0, -1}}, DType::kFloat32, "std >= 0");
  expect_refusal({Fill::Integers{3, 2}}, DType::kInt32, "empty");
  expect_refusal({Fill::Integers{0, 128}}, DType::kInt8, "int8 cannot hold 128");
  expect_refusal({Fill::Constant{std::complex<double>(1.5)}}, DType::kInt64, "cannot hold 1.5");
  expect_refusal({Fill::Constant{std::complex<double>(1, 2)}}, DType::kFloat32, "cannot hold 1+2j");
  expect_refusal({Fill::Distinct{}}, DType::kUint8, "only 256 values");
  expect_refusal({Fill::Magnitudes{0, 1}}, DType::kFloat32, "0 < low");
  expect_refusal({.ramp = INFINITY}, DType::kFloat32, "ramp");
  expect_refusal({.sprinkle = {.fraction = 2}}, DType::kFloat32, "fraction");
  for (const DType dtype : kAllDTypes) EXPECT_OK(CheckFill({Fill::Uniform{-1, 1}}, {dtype, {}}));
  EXPECT_OK(CheckFill({Fill::Constant{std::complex<double>(NAN)}}, {DType::kFloat16, {}}));
}

}  // namespace
}  // namespace assay::kernel_tests
