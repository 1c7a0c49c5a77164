// What one process made of one test.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_OUTCOME_H_
#define ASSAY_SERVER_PROGRAM_TESTS_OUTCOME_H_

#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/result.pb.h"
#include "proto/names.h"

namespace assay::program_tests {

inline constexpr size_t kMostAssertions = 20;
inline constexpr size_t kMostAssertionBytes = 2048;

struct TestOutcome {
  // kUnchecked means that the test passed, but the sanitizer that the job asked for did not track
  // it.
  enum Kind : uint8_t { kPassed, kSkipped, kFailed, kUnchecked };

  // As the program lists it.
  std::string name = {};
  Kind kind = kPassed;
  // The check that failed.
  CheckId check = CheckId::kAssertion;
  // Why it was skipped, or how it failed if the assertions do not say.
  std::string message = {};
  std::vector<v1::Assertion> assertions = {};
  // The program failed before or after this test, which is only where that failure is reported.
  bool outside = false;
  // How the program failed after a test that had failed itself.
  std::string aftermath = {};
  std::string output = {};
  double seconds = 0;
  std::vector<std::string> warnings = {};
  // The modes that it left changed, if it ran under guards.
  std::string leak = {};
  // It passes because it failed as it is marked to; `message` says why.
  bool expected_failure = false;
  // Running it again would tell no more about its failure.
  bool is_final = false;
  bool left_gpu_unused = false;

  bool failed_itself() const { return kind == kFailed && !outside; }
};

struct TestVerdict {
  std::string test;
  // Holds only what the run found, not the fields that name the case.
  v1::CaseResult result = {};
  // The earlier tests that it takes to make it fail, and those whose leaks it needs to pass.
  std::vector<std::string> poisoned_by = {};
  std::vector<std::string> depends_on = {};
  // It carries a failure outside any test, which no `xfail` of its own excuses.
  bool program_failed = false;
};

// Returns the reason as a single line.
std::string WhyItFailed(const TestOutcome& outcome);

// Gives `result` the verdict, the check and the output.
void Record(const TestOutcome& outcome, v1::CaseResult& result);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_OUTCOME_H_
