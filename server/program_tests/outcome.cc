#include "server/program_tests/outcome.h"

#include <absl/strings/ascii.h>

#include "base/status.h"
#include "base/text.h"
#include "proto/verdicts.h"

namespace assay::program_tests {
namespace {

std::string OnOneLine(std::string text) {
  constexpr size_t kLongest = 300;
  std::ranges::replace(text, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  if (text.size() > kLongest) text.replace(kLongest, std::string::npos, "...");
  return Printable(text);
}

std::string ReasonFor(const TestOutcome& outcome) {
  if (outcome.assertions.empty() || outcome.check != CheckId::kAssertion) {
    return outcome.message.empty() ? "the program reported a failure" : outcome.message;
  }
  const v1::Assertion& first = outcome.assertions.front();
  return fmt::format("{}{}{}{}", outcome.message, outcome.message.empty() ? "" : ": ",
                     first.file().empty() ? "" : fmt::format("{}:{}: ", first.file(), first.line()),
                     first.message());
}

}  // namespace

std::string WhyItFailed(const TestOutcome& outcome) { return OnOneLine(ReasonFor(outcome)); }

void Record(const TestOutcome& outcome, v1::CaseResult& result) {
  result.set_output(Printable(outcome.output));
  result.mutable_timings()->set_launch_seconds(outcome.seconds);
  for (const std::string& warning : outcome.warnings) result.add_warnings(Printable(warning));
  if (outcome.kind == TestOutcome::kSkipped) {
    MarkSkipped(result, v1::SKIP_CAUSE_REQUESTED, OnOneLine(outcome.message));
    return;
  }
  if (outcome.kind == TestOutcome::kUnchecked) {
    result.set_verdict(v1::VERDICT_ERROR);
    result.set_reason(OnOneLine(outcome.message));
    return;
  }
  v1::Check& check = *result.add_checks();
  SetName(check, outcome.check);
  check.set_passed(outcome.kind == TestOutcome::kPassed);
  result.set_verdict(check.passed() ? v1::VERDICT_PASSED : v1::VERDICT_FAILED);
  if (check.passed()) {
    result.set_expected_failure(outcome.expected_failure);
    if (outcome.expected_failure) result.set_reason(OnOneLine(outcome.message));
    return;
  }
  if (!outcome.aftermath.empty()) result.add_warnings(outcome.aftermath);
  check.set_message(WhyItFailed(outcome));
  result.set_reason(check.message());
  for (const v1::Assertion& assertion : outcome.assertions) {
    std::string message = Printable(assertion.message());
    absl::StripTrailingAsciiWhitespace(&message);
    v1::Assertion& added = *check.add_assertions() = assertion;
    added.set_message(std::move(message));
  }
}

}  // namespace assay::program_tests
