#include "server/kernel_tests/distribution/patterns.h"

#include <cstring>
#include <numeric>

#include "tests/kernel_tests/distribution/sampler.h"
#include "tests/support/instruction_sets.h"

namespace assay::kernel_tests {
namespace {

// So few that `TakeTally` places each value by itself, and no multiple of a vector's length.
constexpr int64_t kParts = 20'011;

void ExpectTheTallyOfEachValue(const Draws& draws) {
  const Tally expected = TakeTally(draws);
  const auto found = TallyPatterns(draws, Placer(draws.law, draws.type.dtype), 0, kParts);
  ASSERT_TRUE(found.has_value());
  for (const auto counts : {&CellCounts::low, &CellCounts::at, &CellCounts::high}) {
    EXPECT_TRUE(std::ranges::equal(std::span(found->cells.*counts).first(kCells),
                                   std::span(expected.cells.*counts).first(kCells)));
  }
  const std::array planes = {&expected.side.heads, &expected.side.known, &expected.size.heads,
                             &expected.size.known};
  ForEachInstructionSet([&] {
    std::array<std::array<uint8_t, (kParts + 7) / 8>, 4> packed;
    for (auto& plane : packed) plane.fill(0xff);
    found->edges.Pack(reinterpret_cast<const uint16_t*>(draws.calls[0]), kParts,
                      {packed[0].data(), packed[1].data(), packed[2].data(), packed[3].data()});
    for (int i = 0; i < 4; ++i) {
      EXPECT_EQ(std::memcmp(packed[i].data(), planes[i]->data(), packed[i].size()), 0) << i;
    }
  });
}

TEST(Patterns, GiveTheTallyOfEachValue) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (const ops::UniformLaw law :
         {ops::UniformLaw{-5, 10}, {-1, 1}, {-3, -2}, {1e-7, 1e-6}, {100, 102}, {1, 1.001}}) {
      SCOPED_TRACE(fmt::format("{} in [{}, {})", Name(dtype), law.min, law.max));
      ExpectTheTallyOfEachValue(UniformSample({dtype, {kParts}}, law, FairUnit).draws());
    }
    for (const auto& [mean, std] : {std::pair(0.0, 1.0), {-64.0, 0.25}, {3.0, 0.0}}) {
      SCOPED_TRACE(fmt::format("{} around {}", Name(dtype), mean));
      const Sample sample(
          {ops::NormalLaw{}}, {dtype, {kParts}}, Scalars(dtype, mean, std),
          [&](Stream stream, int64_t i) { return mean + std * stream.NormalAt(i); }, 0);
      ExpectTheTallyOfEachValue(sample.draws());
    }
  }
}

// Parameters given for each element make `TakeTally` place each value by itself.
TEST(Patterns, AddUpOverSeveralTasks) {
  const TensorType type = {DType::kBFloat16, {600'011}};
  const Sample sample =
      StandardSample(type, [](Stream stream, int64_t i) { return stream.NormalAt(i); });
  const Draws draws = sample.draws();
  const std::vector parameters = {Generated(type, {ops::Fill::Constant{int64_t{0}}}),
                                  Generated(type, {ops::Fill::Constant{int64_t{1}}})};
  const Tally found = TakeTally(draws);
  const Tally expected = TakeTally({draws.law, type, parameters, draws.calls});
  EXPECT_TRUE(found.cells.low == expected.cells.low && found.cells.at == expected.cells.at &&
              found.cells.high == expected.cells.high);
  EXPECT_TRUE(found.side.heads == expected.side.heads && found.side.known == expected.side.known);
  EXPECT_TRUE(found.size.heads == expected.size.heads && found.size.known == expected.size.known);
}

// Zero may stand for any flushed value, so its coins are hidden while its neighbours' are not.
TEST(Patterns, LeaveCoinsThatTurnTooOftenToThePlainTally) {
  const Sample sample = UniformSample({DType::kFloat16, {100'000}}, {0, 1e-6}, FairUnit);
  const Draws draws = sample.draws();
  EXPECT_FALSE(TallyPatterns(draws, Placer(draws.law, DType::kFloat16), 0, 100'000).has_value());
  const CellCounts::Counts counts = TakeTally(draws).cells.at;
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), int64_t{0}), 300'000);
  EXPECT_THAT(sample.Judge(), Passes());
}

TEST(Patterns, LeaveAFlawedValueToBeFoundByItsPosition) {
  const auto sampler = [](Stream stream, int64_t i) { return i == 77'777 ? 1 : stream.At(i) / 2; };
  const Sample sample({ops::UniformLaw{0, 1}}, {DType::kFloat16, {100'000}}, {}, sampler, 0);
  EXPECT_THAT(sample.Judge(),
              FailsSaying("3 of 300,000 values cannot occur: in call 0, element [77777]"));
}

}  // namespace
}  // namespace assay::kernel_tests
