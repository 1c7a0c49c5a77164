#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "server/kernel_tests/expected/estimate.h"
#include "server/kernel_tests/expected/recording.h"
#include "tests/support/status_matchers.h"

namespace assay::kernel_tests {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

constexpr double kFloatRoundoff = 0x1p-24;

// The first output, in float32.
struct Collected final : ops::Expectation {
  void Exact(int /*output*/, ops::Run run, const void* elements) override {
    const auto* floats = static_cast<const float*>(elements);
    values.insert(values.end(), floats, floats + run.count);
  }
  void Near(int /*output*/, ops::Run run, ops::Bounded expected) override {
    const double* near = expected.values;
    const double* within = expected.bounds;
    values.insert(values.end(), near, near + run.count);
    bounds.insert(bounds.end(), within, within + run.count);
  }

  std::vector<double> values;
  std::vector<double> bounds;
};

template <typename T>
ops::Input VectorOf(const std::vector<T>& values) {
  const TensorType type = {sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64,
                           {std::ssize(values)}};
  return ops::Input::Held(type, [&](int64_t begin, int64_t count, void* out) {
    std::memcpy(out, &values[begin], count * sizeof(T));
  });
}

Problem OwnProblem(const std::vector<ops::Input>& inputs, int64_t output_size) {
  Problem problem;
  problem.call.dtype = DType::kFloat32;
  for (const ops::Input& input : inputs) problem.inputs.emplace_back().type = input.type();
  problem.call.outputs = {{DType::kFloat32, {output_size}}};
  problem.outputs = {{.name = "out", .tolerance = &v1::Tolerance::default_instance()}};
  return problem;
}

Function OfFirstInput(std::vector<double> (*function)(const std::vector<double>&)) {
  return [function](std::span<const ops::Input> inputs) {
    return std::vector{VectorOf(function(AllReals(inputs[0])))};
  };
}

TEST(RecordingTest, ReplaysRunsThatCameInAnyOrderAndStride) {
  const std::vector<TensorType> outputs = {{DType::kFloat32, {4}}};
  Recording recording(outputs);
  recording.Near(0, {1, 2, 2}, {std::array{1.0, 3.0}.data(), std::array{0.1, 0.3}.data()});
  recording.Near(0, {0, 2, 2}, {std::array{0.0, 2.0}.data(), std::array{0.0, 0.2}.data()});
  Collected replayed;
  recording.Replay(replayed);
  EXPECT_THAT(replayed.values, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(replayed.bounds, ElementsAre(0, 0.1, 0.2, 0.3));
}

Collected Substituted(Substitute::Source source) {
  const std::vector<TensorType> outputs = {{DType::kFloat32, {2}}};
  const GivenValues given = {VectorOf<float>({4, 8})};
  Collected collected;
  Substitute(outputs, given, source, collected)
      .Near(0, {0, 2}, {std::array{1.0, 2.0}.data(), std::array{0.5, HUGE_VAL}.data()});
  return collected;
}

TEST(SubstituteTest, GivenValuesSettleWhatTheOperatorLeavesOpen) {
  const Collected truth = Substituted(Substitute::kTruth);
  EXPECT_THAT(truth.values, ElementsAre(4, 8));
  EXPECT_THAT(truth.bounds, ElementsAre(0.5 + 4 * kFloatRoundoff, 8 * kFloatRoundoff));
}

TEST(SubstituteTest, APeerMayErrTheOtherWay) {
  EXPECT_THAT(Substituted(Substitute::kPeer).bounds, ElementsAre(1 + 4 * kFloatRoundoff, HUGE_VAL));
}

TEST(EstimateTest, ACancellingResultGetsTheBoundOfItsTerms) {
  const std::vector inputs = {VectorOf<float>({1001, 1000, 3, 2})};
  const Function differences = OfFirstInput(
      [](const std::vector<double>& x) { return std::vector{x[0] - x[1], x[2] - x[3]}; });
  Collected collected;
  ASSERT_OK(
      EstimateOutputs(OwnProblem(inputs, 2), inputs, {differences}, {std::nullopt}, 1, collected));
  EXPECT_THAT(collected.values, ElementsAre(1, 1));
  EXPECT_GT(collected.bounds[0], 1000 * kFloatRoundoff);
  EXPECT_LT(collected.bounds[1], 1000 * kFloatRoundoff);
}

TEST(EstimateTest, GradientsAreWeightedByGradOut) {
  const std::vector inputs = {VectorOf<float>({2, -3}), VectorOf<float>({1, 10})};
  Problem problem = OwnProblem(inputs, 2);
  problem.forward = std::make_shared<Problem>(OwnProblem({inputs[0]}, 2));
  const Function squares = OfFirstInput(
      [](const std::vector<double>& x) { return std::vector{x[0] * x[0], x[1] * x[1]}; });
  Collected collected;
  ASSERT_OK(EstimateGradients(problem, inputs, squares, 1, collected));
  EXPECT_THAT(collected.values, ElementsAre(DoubleNear(4, 1e-6), DoubleNear(-60, 1e-6)));
  EXPECT_LT(collected.bounds[1], 1e-3);
}

}  // namespace
}  // namespace assay::kernel_tests
