#include "server/program_tests/gtest/transcript.h"

#include <gmock/gmock.h>

namespace assay::program_tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kHeading[] = "[----------] 2 tests from S\n";
constexpr char kFirstPasses[] = "[ RUN      ] S.A\n[       OK ] S.A (0 ms)\n";
constexpr char kSecondPasses[] = "[ RUN      ] S.AB\n[       OK ] S.AB (0 ms)\n";
constexpr char kEnding[] = "[==========] 2 tests from 1 test suite ran. (0 ms total)\n";

ProgramEnd Exited(int status) { return {CheckId::kCrash, "exited", status}; }
ProgramEnd Crashed() { return {CheckId::kCrash, "died of SIGSEGV"}; }

// It is given one byte at a time, because a pipe may cut the text anywhere.
std::vector<TestOutcome> OutcomesOf(const std::string& body, const ProgramEnd& end) {
  std::vector<TestOutcome> outcomes;
  const std::vector<std::string> tests = {"S.A", "S.AB"};
  Transcript transcript(tests, 1000, [&](TestOutcome one) { outcomes.push_back(std::move(one)); });
  for (const char letter : kHeading + body) transcript.Read({&letter, 1});
  transcript.Close(end);
  return outcomes;
}

auto Passed() { return testing::Field(&TestOutcome::kind, TestOutcome::kPassed); }
auto Failed() { return testing::Field(&TestOutcome::kind, TestOutcome::kFailed); }

TEST(TranscriptTest, AFailureHasItsAssertionAndOnlyItsOwnOutput) {
  const auto outcomes = OutcomesOf(
      std::string("[ RUN      ] S.A\na.cc:7: Failure\nExpected 2\n[  FAILED  ] S.A (1 ms)\n") +
          kSecondPasses + kEnding,
      Exited(1));
  ASSERT_THAT(outcomes, ElementsAre(Failed(), Passed()));
  ASSERT_EQ(outcomes[0].assertions.size(), 1);
  EXPECT_EQ(outcomes[0].assertions[0].line(), 7);
  EXPECT_THAT(outcomes[0].assertions[0].message(), HasSubstr("Expected 2"));
  EXPECT_EQ(outcomes[1].output, "");
}

TEST(TranscriptTest, AMarkMayFollowAnUnfinishedLine) {
  const auto outcomes = OutcomesOf(
      std::string("[ RUN      ] S.A\n50%[       OK ] S.A (0 ms)\n") + kSecondPasses + kEnding,
      Exited(0));
  ASSERT_THAT(outcomes, ElementsAre(Passed(), Passed()));
  EXPECT_EQ(outcomes[0].output, "50%");
}

TEST(TranscriptTest, AMarkThatNamesAnotherTestDoesNotEndThisOne) {
  EXPECT_THAT(OutcomesOf("[ RUN      ] S.A\n[       OK ] S.AB (0 ms)\n", Exited(0)),
              ElementsAre(Failed()));
}

TEST(TranscriptTest, ACrashFailsTheRunningTestAndLeavesTheRestForAnotherProcess) {
  const auto outcomes = OutcomesOf("[ RUN      ] S.A\nlast words", Crashed());
  ASSERT_THAT(outcomes, ElementsAre(Failed()));
  EXPECT_EQ(outcomes[0].check, CheckId::kCrash);
  EXPECT_EQ(outcomes[0].output, "last words");
}

TEST(TranscriptTest, ACrashAfterTheLastTestIsCarriedByThatTest) {
  const auto outcomes = OutcomesOf(std::string(kFirstPasses) + kSecondPasses + kEnding, Crashed());
  ASSERT_THAT(outcomes, ElementsAre(Passed(), Failed()));
  EXPECT_FALSE(outcomes[1].failed_itself());
}

TEST(TranscriptTest, ACrashInASuitesSetUpFailsAllOfItsTests) {
  const auto outcomes = OutcomesOf("", Crashed());
  ASSERT_THAT(outcomes, ElementsAre(Failed(), Failed()));
  EXPECT_THAT(outcomes[0].message, HasSubstr("as it set up"));
}

TEST(TranscriptTest, ATestThatNeverRanIsSkippedAndNotPassed) {
  const auto outcomes = OutcomesOf(std::string(kFirstPasses) + kEnding, Exited(0));
  EXPECT_THAT(outcomes,
              ElementsAre(Passed(), testing::Field(&TestOutcome::kind, TestOutcome::kSkipped)));
}

}  // namespace
}  // namespace assay::program_tests
