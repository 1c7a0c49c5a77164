// Each kind of fault is caught, and the message names it.
#include "tests/kernel_tests/distribution/sampler.h"

namespace assay::kernel_tests {
namespace {

using ops::Fill;

v1::Check JudgeUnit(const Shape& shape, const Sampler& unit, DType dtype = DType::kFloat32) {
  return UniformSample({dtype, shape}, {0, 1}, unit).Judge();
}

v1::Check JudgeStandard(int64_t length, const Sampler& sampler, DType dtype = DType::kFloat32) {
  return StandardSample({dtype, {length}}, sampler).Judge();
}

TEST(Range, OneImpossibleValueFails) {
  const auto with = [](double value, int64_t length) {
    const auto sampler = [&](Stream s, int64_t i) {
      return i == 77 ? value : RoundDown(DType::kBFloat16, s.At(i));
    };
    return Sample({ops::UniformLaw{0, 1}}, {DType::kBFloat16, {length}}, {}, sampler, 0).Judge();
  };
  EXPECT_THAT(
      with(1, 50'000),
      FailsSaying(
          "3 of 150,000 values cannot occur: in call 0, element [77] is 1, which equals max"));
  EXPECT_THAT(with(-0.001, 100), FailsSaying("outside [0, 1)"));
  EXPECT_THAT(with(NAN, 100), FailsSaying("not a finite number"));
  for (const double wild : {double{INFINITY}, 20.0}) {
    EXPECT_THAT(
        JudgeStandard(3000, [&](Stream s, int64_t i) { return i == 5 ? wild : s.NormalAt(i); }),
        FailsSaying("element [5]"));
  }
  EXPECT_THAT(Sample(
                  {ops::NormalLaw{}}, {DType::kFloat32, {2}}, Scalars(DType::kFloat32, 1, 0),
                  [](Stream, int64_t) { return 1 + 0x1p-23; }, 0)
                  .Judge(),
              FailsSaying("though std is 0"));
}

TEST(Fit, WrongUniformShapesFail) {
  for (const DType dtype : {DType::kBFloat16, DType::kFloat32}) {
    EXPECT_THAT(JudgeUnit(
                    {3000}, [](Stream s, int64_t i) { return 0.98 * s.At(i); }, dtype),
                FailsSaying("too few values lie"));
    EXPECT_THAT(
        JudgeUnit({3000}, [](Stream, int64_t) { return 0; }, dtype), FailsSaying("9,000 of 9,000"));
    EXPECT_THAT(JudgeUnit(
                    {30'000}, [](Stream s, int64_t i) { return s.At(i, 8); }, dtype),
                FailsSaying("too"));
    EXPECT_FALSE(JudgeUnit(
                     {50'000}, [](Stream s, int64_t i) { return std::pow(s.At(i), 1.05); }, dtype)
                     .passed());
  }
}

TEST(Fit, WrongNormalShapesFail) {
  const auto sum_of_three = [](Stream s, int64_t i) {
    return 2 * (s.At(3 * i) + s.At(3 * i + 1) + s.At(3 * i + 2)) - 3;
  };
  EXPECT_THAT(JudgeStandard(10'000, sum_of_three), FailsSaying("too few values lie"));
  EXPECT_THAT(
      JudgeStandard(50'000,
                    [](Stream s, int64_t i) { return std::clamp(s.NormalAt(i), -3.3F, 3.3F); }),
      FailsSaying("too"));
  EXPECT_THAT(
      JudgeStandard(10'000,
                    [](Stream s, int64_t i) { return s.NormalAt(i) * (i % 500 == 0 ? 4 : 1); }),
      FailsSaying("too many values lie"));
  EXPECT_THAT(JudgeStandard(10'000, [](Stream s, int64_t i) { return s.NormalAt(i) + 0.06; }),
              FailsSaying("the mean of 30,000 values is +0.0"));
  EXPECT_THAT(JudgeStandard(10'000, [](Stream s, int64_t i) { return s.NormalAt(i) * 1.05; }),
              FailsSaying("times the variance"));
  EXPECT_THAT(JudgeStandard(
                  1, [](Stream s, int64_t i) { return s.NormalAt(i); }, DType::kComplex64),
              FailsSaying("times the variance"));
}

TEST(Ties, TooFewRandomBitsFail) {
  EXPECT_THAT(JudgeUnit({6000}, [](Stream s, int64_t i) { return s.At(i, 16); }),
              FailsSaying("too few distinct"));
  EXPECT_THAT(
      JudgeStandard(6000,
                    [](Stream s, int64_t i) { return RoundTo(DType::kFloat16, s.NormalAt(i)); }),
      FailsSaying("too few distinct"));
}

TEST(Independence, RelatedNeighboursFail) {
  EXPECT_THAT(JudgeUnit(
                  {4}, [](Stream s, int64_t i) { return s.At(i / 2); }, DType::kFloat16),
              FailsSaying("elements 1 apart"));
  EXPECT_THAT(JudgeUnit({30, 101}, [](Stream s, int64_t i) { return s.At(i % 101); }),
              FailsSaying("elements 101 apart"));
  EXPECT_THAT(JudgeStandard(3000,
                            [](Stream s, int64_t i) {
                              return 0.96 * s.NormalAt(i + 32) - 0.28 * s.NormalAt(i);
                            }),
              FailsSaying("elements 32 apart"));
  const auto shared_magnitude = [](Stream s, int64_t i) {
    return std::copysign(s.NormalAt(i / 2), s.At(i + 100'000) - 0.5);
  };
  EXPECT_THAT(JudgeStandard(3000, shared_magnitude, DType::kBFloat16), FailsSaying("quartiles"));
  EXPECT_THAT(JudgeStandard(
                  10, [](Stream s, int64_t i) { return s.NormalAt(i / 2) * std::sqrt(0.5); },
                  DType::kComplex64),
              FailsSaying("real and imaginary"));
}

TEST(Independence, RepeatsFailAtAnyDistance) {
  for (const DType dtype : {DType::kBFloat16, DType::kFloat32}) {
    EXPECT_THAT(JudgeUnit(
                    {70'000}, [](Stream s, int64_t i) { return s.At(i % 65'536); }, dtype),
                FailsSaying("stream repeats"));
    EXPECT_THAT(JudgeUnit(
                    {5000}, [](Stream s, int64_t i) { return s.At(i % 1237); }, dtype),
                FailsSaying("stream repeats"));
  }
}

TEST(Independence, RelatedCallsFail) {
  const auto judge = [](const Shape& shape, const std::function<Stream(Stream)>& misread) {
    return JudgeUnit(
        shape, [&](Stream s, int64_t i) { return misread(s).At(i); }, DType::kBFloat16);
  };
  EXPECT_THAT(judge({2}, [](Stream s) { return Stream{s.seed, 0}; }),
              FailsSaying("new rng offset gives the same values"));
  EXPECT_THAT(judge({100}, [](Stream s) { return Stream{0, s.offset}; }),
              FailsSaying("new rng seed gives the same values"));
  EXPECT_THAT(judge({3000}, [](Stream s) { return Stream{s.seed, s.offset >> 40}; }),
              FailsSaying("stream repeats"));
  EXPECT_THAT(judge({3000}, [](Stream s) { return Stream{0, s.offset + 777 * s.seed}; }),
              FailsSaying("shift of 777 elements"));
  const auto blended = [](Stream s, int64_t i) {
    return 0.8 * s.NormalAt(i) + 0.6 * Stream{99, 0}.NormalAt(i);
  };
  EXPECT_THAT(JudgeStandard(3000, blended), FailsSaying("depend on the old ones"));
}

TEST(Parameters, EachElementFollowsItsOwn) {
  const std::vector inputs = {Generated({DType::kFloat32, {2, 1, 40}}, {Fill::Uniform{-2, -1}}),
                              Generated({DType::kFloat16, {70, 1}}, {Fill::Uniform{0.5, 1}})};
  std::array<double, 80> means = {};
  std::array<double, 70> stds = {};
  inputs[0].ReadReals({0, 80}, means.data());
  inputs[1].ReadReals({0, 70}, stds.data());
  const auto judge = [&](auto mean_of, auto std_of) {
    const auto sampler = [&](Stream s, int64_t i) {
      return mean_of(i) + std_of(i) * s.NormalAt(i);
    };
    return Sample({ops::NormalLaw{}}, {DType::kFloat32, {2, 70, 40}}, inputs, sampler, 0).Judge();
  };
  const auto own_mean = [&](int64_t i) { return means[i / 2800 * 40 + i % 40]; };
  const auto own_std = [&](int64_t i) { return stds[i / 40 % 70]; };
  EXPECT_THAT(judge(own_mean, own_std), Passes());
  EXPECT_THAT(judge([&](int64_t i) { return means[i % 80]; }, own_std), FailsSaying("own mean"));
  EXPECT_THAT(judge(own_mean, [](int64_t) { return 0.72; }), FailsSaying("own std"));
}

TEST(SameDistribution, AllowsRoundingButNoMore) {
  const TensorType type = {DType::kBFloat16, {50'000}};
  const Sample nearest = UniformSample(type, {-5, 10}, FairUnit, 1);
  EXPECT_THAT(CheckSameDistribution(nearest.draws(),
                                    UniformSample(type, {-5, 10}, FairUnit, 2, true).draws()),
              Passes());
  const Sample narrow =
      UniformSample(type, {-5, 10}, [](Stream s, int64_t i) { return 0.98 * s.At(i); }, 2);
  EXPECT_THAT(CheckSameDistribution(nearest.draws(), narrow.draws()),
              FailsSaying("but 0% of the second's"));
}

}  // namespace
}  // namespace assay::kernel_tests
