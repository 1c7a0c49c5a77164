#include <gmock/gmock.h>

#include <cstring>

#include "tests/kernel_tests/judge/in_process.h"

namespace assay::kernel_tests {
namespace {

using testing::HasSubstr;

std::string FailedCheckOf(const v1::CaseResult& result) {
  return result.verdict() == v1::VERDICT_FAILED ? result.checks(0).name() : "";
}

TEST(JudgeTest, ACorrectKernelPassesInOneAttempt) {
  const v1::CaseResult result = Judge([](ReluCall&) {});
  EXPECT_EQ(result.verdict(), v1::VERDICT_PASSED) << result.reason();
  EXPECT_EQ(result.attempts(), 1);
}

TEST(JudgeTest, EachFaultFailsItsOwnCheck) {
  const std::pair<std::string, ReluKernel> faults[] = {
      {"values", [](ReluCall& call) { call.out[7] += 1; }},
      {"inputs", [](ReluCall& call) { call.x[3] += 1; }},
      {"bounds", [](ReluCall& call) { call.out.data()[-1] = 0; }},
      {"state",
       [](ReluCall& call) { call.seen.reply.set_leaked_state("it changed the rounding"); }},
      {"crash",
       [](ReluCall& call) { call.seen = {Observation::kDied, "it exited", false, {}, "", ""}; }},
      {"timeout",
       [](ReluCall& call) { call.seen = {Observation::kTimedOut, "slow", false, {}, "", ""}; }},
  };
  for (const auto& [check, kernel] : faults) EXPECT_EQ(FailedCheckOf(Judge(kernel)), check);
}

TEST(JudgeTest, AValueThatOnlyLooksLikePoisonIsWrongAndNotUnwritten) {
  const v1::CaseResult result =
      Judge([](ReluCall& call) { std::memset(call.out.data(), 0xff, sizeof(float)); });
  EXPECT_EQ(FailedCheckOf(result), "values");
}

TEST(JudgeTest, AFailureThatDoesNotComeBackIsFlaky) {
  const v1::CaseResult result =
      Judge([](ReluCall& call) { call.out[0] += call.number == 1 ? 1 : 0; });
  EXPECT_EQ(result.verdict(), v1::VERDICT_FLAKY);
  EXPECT_EQ(result.attempts(), 2);
}

TEST(JudgeTest, AFaultOfTheServiceIsRetriedAndNeverBlamedOnTheKernel) {
  const auto fails_until = [](int last) {
    return [last](ReluCall& call) {
      if (call.number <= last) call.service_fault = Unavailable("the runner was killed");
    };
  };
  EXPECT_EQ(Judge(fails_until(2)).verdict(), v1::VERDICT_PASSED);
  const v1::CaseResult result = Judge(fails_until(100));
  EXPECT_EQ(result.verdict(), v1::VERDICT_ERROR);
  EXPECT_THAT(result.reason(), HasSubstr("the runner was killed"));
}

TEST(JudgeTest, AnExpectedFailureMustHappen) {
  const std::string x = "shape {extents {size: 4}}";
  const std::string xfail = R"(xfail {reason: "known"})";
  EXPECT_EQ(Judge([](ReluCall& call) { call.out[0] += 1; }, x, xfail).verdict(),
            v1::VERDICT_PASSED);
  EXPECT_EQ(Judge([](ReluCall&) {}, x, xfail).verdict(), v1::VERDICT_FAILED);
}

}  // namespace
}  // namespace assay::kernel_tests
