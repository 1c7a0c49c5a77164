#include "server/program_tests/gtest/xml_report.h"

#include <pugixml.hpp>

#include "base/status.h"
#include "server/program_tests/gtest/location.h"

namespace assay::program_tests {
namespace {

// The message of a <failure> or a <skipped> has its location on the first line.
v1::Assertion AssertionIn(const pugi::xml_node& node) {
  const std::string_view text = node.attribute("message").value();
  const size_t line_end = text.find('\n');
  v1::Assertion assertion = AssertionAt(text.substr(0, line_end));
  assertion.set_message(std::string(text.substr(line_end + 1, kMostAssertionBytes)));
  return assertion;
}

TestOutcome OutcomeIn(const pugi::xml_node& suite, const pugi::xml_node& test) {
  TestOutcome outcome{
      fmt::format("{}.{}", suite.attribute("name").value(), test.attribute("name").value())};
  const double seconds = test.attribute("time").as_double();
  if (seconds > 0 && seconds < 1e9) outcome.seconds = seconds;
  if (std::string_view(test.attribute("result").value()) == "skipped" ||
      std::string_view(test.attribute("status").value()) == "notrun") {
    outcome.kind = TestOutcome::kSkipped;
    outcome.message = AssertionIn(test.child("skipped")).message();
  }
  for (const pugi::xml_node& failure : test.children("failure")) {
    outcome.kind = TestOutcome::kFailed;
    if (outcome.assertions.size() == kMostAssertions) break;
    outcome.assertions.push_back(AssertionIn(failure));
  }
  return outcome;
}

// A test that never started is reported as completed, at time zero in the host's time zone.
bool NeverStarted(const pugi::xml_node& test) {
  const std::string_view start = test.attribute("timestamp").value();
  return start.starts_with("1970-01-01") || start.starts_with("1969-12-31");
}

}  // namespace

std::optional<std::vector<TestOutcome>> ParseXmlReport(std::string xml) {
  pugi::xml_document document;
  if (!document.load_buffer_inplace(xml.data(), xml.size()) || !document.child("testsuites")) {
    return std::nullopt;
  }
  std::vector<TestOutcome> outcomes;
  for (const pugi::xml_node& suite : document.child("testsuites").children("testsuite")) {
    for (const pugi::xml_node& test : suite.children("testcase")) {
      // Newer versions of GoogleTest give a failure outside any test an entry with no name.
      if (*test.attribute("name").value() == '\0') continue;
      TestOutcome outcome = OutcomeIn(suite, test);
      if (outcome.kind == TestOutcome::kPassed && NeverStarted(test)) continue;
      outcomes.push_back(std::move(outcome));
    }
  }
  return outcomes;
}

}  // namespace assay::program_tests
