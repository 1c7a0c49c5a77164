// Samplers that the contract allows must pass, and no more often look extreme than is claimed.
#include <numeric>

#include "server/kernel_tests/distribution/tails.h"
#include "tests/kernel_tests/distribution/sampler.h"
#include "tests/support/instruction_sets.h"

namespace assay::kernel_tests {
namespace {

constexpr std::array kFloats = {DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                DType::kFloat64};

std::vector<ops::UniformLaw> HardRanges(DType dtype) {
  const FloatFormat& format = FormatOf(dtype);
  const double step = 2 * format.unit_roundoff;
  return {{0, 1},
          {-5, 10},
          {0.1, 0.7},
          {1, 1 + step},
          {1 + step / 3, 1 + 5.5 * step},
          {-1 - 3 * step, -1 + 2 * step},
          {0, 20 * format.least_subnormal},
          {-format.greatest, format.greatest},
          {1000, 1100},
          {-1e6, 1e6}};
}

TEST(CorrectUniform, MayRoundEitherWayAndClampOrRedraw) {
  for (const DType dtype : kFloats) {
    for (const ops::UniformLaw law : HardRanges(dtype)) {
      for (const bool down : {false, true}) {
        SCOPED_TRACE(fmt::format("{} [{}, {}) down={}", Name(dtype), law.min, law.max, down));
        const TensorType type = {dtype, {5000}};
        const auto coarse = [](Stream stream, int64_t i) { return stream.At(i, 23); };
        EXPECT_THAT(UniformSample(type, law, coarse, 0, down).Judge(), Passes());
        const auto redraw = [&](Stream stream, int64_t i) {
          for (int64_t counter = i << 20;; ++counter) {
            const double exact = std::lerp(law.min, law.max, stream.At(counter, 53));
            const double value = down ? RoundDown(dtype, exact) : RoundTo(dtype, exact);
            if (value >= law.min && value < law.max) return value;
          }
        };
        EXPECT_THAT(Sample({law}, type, {}, redraw, 0).Judge(), Passes());
      }
    }
  }
}

TEST(CorrectUniform, PassesAtEveryKindOfShape) {
  for (const Shape& shape : std::vector<Shape>{{}, {0}, {2}, {63}, {3, 43}, {300, 257}}) {
    for (const DType dtype : {DType::kBFloat16, DType::kFloat32}) {
      EXPECT_THAT(UniformSample({dtype, shape}, {-1, 1}, FairUnit).Judge(), Passes());
      const auto on_grid = [&](Stream stream, int64_t i) { return RoundDown(dtype, stream.At(i)); };
      EXPECT_THAT(Sample({ops::UniformLaw{0, 1}, 7}, {dtype, shape}, {}, on_grid, 0).Judge(),
                  Passes());
    }
  }
}

TEST(CorrectNormal, PassesHoweverCoarseTheRounding) {
  for (const DType dtype : kFloats) {
    const FloatFormat& format = FormatOf(dtype);
    for (const auto& [mean, std] :
         std::vector<std::pair<double, double>>{{0, 1},
                                                {1.5, 0},
                                                {1024, 3},
                                                {1, format.unit_roundoff},
                                                {1, 1e-300},
                                                {0, 3 * format.least_subnormal},
                                                {format.greatest, format.greatest / 2},
                                                {INFINITY, 1},
                                                {NAN, 1},
                                                {0, INFINITY}}) {
      SCOPED_TRACE(fmt::format("{} mean={} std={}", Name(dtype), mean, std));
      const auto sampler = [&, mean = mean, std = std](Stream stream, int64_t i) {
        return mean + std * stream.NormalAt(i);
      };
      EXPECT_THAT(Sample({ops::NormalLaw{}}, {dtype, {5000}}, Scalars(dtype, mean, std), sampler, 0)
                      .Judge(),
                  Passes());
    }
  }
}

TEST(CorrectNormal, IncludesTheInputGenerator) {
  for (const DType dtype : {DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
    const TensorType type = {dtype, {1024, 2048}};
    const std::array outputs = {Generated(type, {}, 1), Generated(type, {}, 2),
                                Generated(type, {}, 3)};
    const std::array calls = {outputs[0].held(), outputs[1].held(), outputs[2].held()};
    EXPECT_THAT(CheckDistribution({{ops::NormalLaw{}}, type, Scalars(dtype, 0, 1), calls}),
                Passes());
  }
}

TEST(Histogram, ExpectsTheUnequalBinsOfACoarseType) {
  const v1::Histogram histogram =
      UniformSample({DType::kBFloat16, {70'000}}, {100, 110}, FairUnit).Judge().histogram();
  ASSERT_EQ(histogram.edges_size(), histogram.observed_size() + 1);
  EXPECT_EQ(std::accumulate(histogram.observed().begin(), histogram.observed().end(), int64_t{0}),
            210'000);
  EXPECT_THAT(histogram.expected(), testing::Contains(0));
  for (int bin = 0; bin < histogram.observed_size(); ++bin) {
    EXPECT_NEAR(histogram.observed(bin), histogram.expected(bin),
                5 * std::sqrt(histogram.expected(bin)));
  }
}

TEST(Statistics, AreTheSameOnEveryInstructionSet) {
  const Sample sample = UniformSample({DType::kFloat16, {13, 301}}, {0, 1}, FairUnit);
  const v1::Check best = sample.Judge();
  ForEachInstructionSet([&] {
    const v1::Check check = sample.Judge();
    for (int i = 0; i < best.statistics_size(); ++i)
      EXPECT_EQ(check.statistics(i).value(), best.statistics(i).value());
  });
}

// A valid p-value is at most a with a chance of at most a.
TEST(Calibration, PValuesAreNotTooSmall) {
  constexpr int kRuns = 1500;
  for (const bool normal : {false, true}) {
    const TensorType type = {normal ? DType::kComplex64 : DType::kFloat32, {3, 50}};
    const ops::Fill fill = normal ? ops::Fill{ops::Fill::Normal{0, std::sqrt(0.5)}}
                                  : ops::Fill{ops::Fill::Uniform{0, 1}};
    const ops::Law law = normal ? ops::Law{ops::NormalLaw{}} : ops::Law{ops::UniformLaw{0, 1}};
    std::map<std::string, std::vector<double>> p_values;
    for (int run = 0; run < kRuns; ++run) {
      const ops::Input all = Generated({type.dtype, {3, type.elements()}}, fill, run);
      const std::array calls = {all.held(), all.held() + type.bytes(),
                                all.held() + 2 * type.bytes()};
      const v1::Check check = CheckDistribution({law, type, Scalars(type.dtype, 0, 1), calls});
      double thresholds = 0;
      for (const v1::Statistic& statistic : check.statistics()) {
        p_values[statistic.name()].push_back(statistic.p_value());
        thresholds += statistic.threshold();
      }
      ASSERT_NEAR(thresholds, kFalseAlarmRate, 1e-20);
    }
    EXPECT_EQ(p_values.size(), normal ? 10 : 9);
    for (const auto& [name, values] : p_values) {
      for (const double level : {0.5, 0.1, 0.01, 1e-3, 1e-5}) {
        EXPECT_LE(std::ranges::count_if(values, [&](double p) { return p <= level; }),
                  kRuns * level + 3 * std::sqrt(kRuns * level))
            << name << " at " << level;
      }
    }
  }
}

TEST(Tails, BoundTheBinomialAndMeetItNearTheThreshold) {
  for (const double chance : {0.5, 0.1, 1e-3}) {
    constexpr int kTrials = 50;
    double tail = 0;
    for (int hits = kTrials; hits > 0; --hits) {
      tail += std::exp(std::lgamma(kTrials + 1) - std::lgamma(hits + 1) -
                       std::lgamma(kTrials - hits + 1) + hits * std::log(chance) +
                       (kTrials - hits) * std::log1p(-chance));
      const double exact = -std::log(tail);
      EXPECT_LE(BinomialSurprise(hits, kTrials, chance), exact + 1e-9);
      EXPECT_LE(MeanSurprise(1.0 * hits / kTrials, kTrials, std::array{0.0, 1.0},
                             std::array{1 - chance, chance}),
                exact + 1e-9);
      if (exact > 15 && exact < 60) {
        EXPECT_NEAR(BinomialSurprise(hits, kTrials, chance), exact, 1e-9);
      }
    }
  }
}

}  // namespace
}  // namespace assay::kernel_tests
