#include "server/program_tests/pytest/events.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace assay::program_tests::pytest {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostRemarks = 20;

std::string Bounded(const Json& text) {
  return Printable(text.get<std::string>().substr(0, kMostAssertionBytes));
}

std::vector<std::string> Remarks(const Json& object, const char* key) {
  std::vector<std::string> remarks;
  for (const Json& remark : object.value(key, Json::array())) {
    if (remarks.size() < kMostRemarks) remarks.push_back(Bounded(remark));
  }
  return remarks;
}

std::optional<Event> ParseOutcome(const Json& told) {
  TestOutcome outcome;
  const std::string kind = told.at("kind");
  const std::optional<CheckId> check = CheckNamed(told.value("check", "assertion"));
  if (!check || RowOf(*check).role == CheckRow::kClientOnly) return std::nullopt;
  outcome.kind = kind == "passed"    ? TestOutcome::kPassed
                 : kind == "skipped" ? TestOutcome::kSkipped
                                     : TestOutcome::kFailed;
  outcome.check = *check;
  outcome.message = Bounded(told.value("message", ""));
  outcome.output = told.value("details", "");
  outcome.seconds = std::clamp(told.value("seconds", 0.0), 0.0, 1e9);
  outcome.warnings = Remarks(told, "warnings");
  outcome.leak = Bounded(told.value("leaks", ""));
  outcome.expected_failure = told.value("expected_failure", false);
  outcome.is_final = told.value("is_final", false);
  outcome.left_gpu_unused = told.value("left_gpu_unused", false);
  for (const Json& failure : told.value("assertions", Json::array())) {
    if (outcome.assertions.size() == kMostAssertions) break;
    v1::Assertion& assertion = outcome.assertions.emplace_back();
    assertion.set_file(Bounded(failure.at("file")));
    assertion.set_line(failure.at("line").get<int32_t>());
    assertion.set_message(Bounded(failure.at("message")));
  }
  return Finished{std::move(outcome), told.value("ends_process", false)};
}

std::optional<Event> ParseTests(const Json& told) {
  constexpr size_t kLongest = 8192;
  ListedTests tests;
  for (const Json& pair : told) {
    const ListedTest& test = tests.emplace_back(ListedTest{pair.at(0), pair.at(1)});
    if (test.name.size() > kLongest || test.file.size() > kLongest) return std::nullopt;
  }
  return tests;
}

}  // namespace

std::optional<Event> ParseEvent(std::string_view line) {
  // Copying a value that is nested very deeply would overflow the stack.
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 8; };
  try {
    const Json event = Json::parse(line, is_shallow);
    if (event.contains("outcome")) return ParseOutcome(event["outcome"]);
    if (event.contains("tests")) return ParseTests(event["tests"]);
    if (event.contains("collecting")) return Collecting{event["collecting"]};
    if (event.contains("shared_fixture")) return SharedFixture{};
    const Json& ready = event.at("ready");
    return Ready{Bounded(ready.value("why_no_forks", "")), ready.value("most_failures", int64_t{0}),
                 Remarks(ready, "notes"), ready.value("needs_one_process", false)};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace assay::program_tests::pytest
