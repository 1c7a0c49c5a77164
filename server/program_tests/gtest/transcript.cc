#include "server/program_tests/gtest/transcript.h"

#include <utility>

#include "server/program_tests/gtest/location.h"

namespace assay::program_tests {
namespace {

constexpr size_t kLongestLine = 1 << 16;
constexpr std::string_view kTestStart = "[ RUN      ] ";
constexpr std::string_view kSection = "[----------] ";
constexpr std::string_view kSummary = "[==========] ";

bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// A mark need not start its line: a test may have printed something with no newline.
std::optional<std::string_view> After(std::string_view line, std::string_view mark) {
  const size_t at = line.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  return line.substr(at + mark.size());
}

TestOutcome AsOutsideFailure(TestOutcome text, std::string_view when) {
  text.kind = TestOutcome::kFailed;
  text.outside = true;
  text.message = fmt::format("the program {} outside any test, {}",
                             text.message.empty() ? "failed" : text.message, when);
  return text;
}

}  // namespace

Transcript::Transcript(std::span<const std::string> tests, size_t max_output_bytes, Sink sink)
    : pending_(tests.begin(), tests.end()), sink_(std::move(sink)), text_(max_output_bytes) {}

void Transcript::Read(std::string_view bytes) {
  for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
    ReadLine(partial_line_.append(bytes.substr(0, end + 1)));
    partial_line_.clear();
    bytes.remove_prefix(end + 1);
  }
  partial_line_.append(bytes);
  if (partial_line_.size() > 2 * kLongestLine) {
    const size_t cut = partial_line_.size() - kLongestLine;
    text_(std::string_view(partial_line_).substr(0, cut));
    partial_line_.erase(0, cut);
  }
}

void Transcript::ReadLine(std::string_view line) {
  const std::string_view bare = line.substr(0, line.size() - 1);
  if (running_ ? ReadTestEnd(bare) : ReadHeading(bare)) {
    last_progress_ = Clock::now();
    open_message_ = nullptr;
  } else {
    ReadText(line);
  }
}

bool Transcript::ReadHeading(std::string_view line) {
  if (finished_) return false;
  if (const auto summary = After(line, kSummary); summary && has_printer_) {
    finished_ = Has(*summary, " ran.");
    return finished_;
  }
  const auto test = After(line, kTestStart);
  const auto section = After(line, kSection);
  if (!test && !section) return false;
  has_printer_ = true;
  if (!assertions_.empty()) {
    if (last_ && suite_in_set_up_.empty()) {
      BlameLast(TakeText());
    } else {
      set_up_failure_ = AsOutsideFailure(TakeText(), "before this one");
      set_up_failure_->name = suite_in_set_up_;
    }
  }
  if (last_ || test) TakeText();  // What came before the first test may say why none ran.
  suite_in_set_up_.clear();
  if (test) {
    running_ = *test;
    if (pending_.contains(*test)) PassOnLast();
  } else if (const auto suite = After(section->substr(0, section->find(',')), " from ");
             suite && !section->ends_with(" total)")) {
    suite_in_set_up_ = fmt::format("{}.", *suite);
  }
  return true;
}

bool Transcript::ReadTestEnd(std::string_view line) {
  constexpr std::pair<std::string_view, TestOutcome::Kind> kEnds[] = {
      {"[       OK ] ", TestOutcome::kPassed},
      {"[  SKIPPED ] ", TestOutcome::kSkipped},
      {"[  FAILED  ] ", TestOutcome::kFailed}};
  for (const auto& [mark, kind] : kEnds) {
    const auto rest = After(line, mark);
    if (!rest || !rest->starts_with(*running_)) continue;
    if (rest->size() > running_->size() && !Has(" ,", rest->substr(running_->size(), 1))) continue;
    text_(line.substr(0, line.size() - rest->size() - mark.size()));
    const std::string skip_message = skip_message_;
    TestOutcome outcome = TakeText();
    outcome.kind = kind;
    if (kind == TestOutcome::kSkipped) outcome.message = skip_message;
    if (set_up_failure_ && !running_->starts_with(set_up_failure_->name)) set_up_failure_.reset();
    if (set_up_failure_ && kind != TestOutcome::kFailed) outcome = *set_up_failure_;
    // GoogleTest gives no reason for the tests that it skips itself.
    if (kind != TestOutcome::kSkipped || skip_message.size() > 1) set_up_failure_.reset();
    outcome.name = *std::exchange(running_, std::nullopt);
    Conclude(std::move(outcome));
    return true;
  }
  return false;
}

void Transcript::ReadText(std::string_view line) {
  constexpr std::string_view kFailure = ": Failure\n";
  text_(line);
  if (line.ends_with(kFailure)) {
    open_message_ = nullptr;
    if (assertions_.size() == kMostAssertions) return;
    assertions_.push_back(AssertionAt(line.substr(0, line.size() - kFailure.size())));
    open_message_ = assertions_.back().mutable_message();
  } else if (line.ends_with(": Skipped\n")) {
    skip_message_.clear();
    open_message_ = &skip_message_;
  } else if (open_message_ != nullptr) {
    open_message_->append(line.substr(0, kMostAssertionBytes - open_message_->size()));
  }
}

TestOutcome Transcript::TakeText() {
  open_message_ = nullptr;
  skip_message_.clear();
  return {.assertions = std::exchange(assertions_, {}),
          .output = text_.Take(),
          .seconds = Seconds(Clock::now() - last_progress_).count()};
}

void Transcript::Conclude(TestOutcome outcome) {
  if (pending_.erase(outcome.name) == 0) return;
  PassOnLast();
  any_failed_ |= outcome.kind == TestOutcome::kFailed;
  last_ = std::move(outcome);
}

void Transcript::PassOnLast() {
  if (last_) sink_(*std::exchange(last_, std::nullopt));
}

void Transcript::BlameLast(TestOutcome failure) {
  failure.name = last_->name;
  failure = AsOutsideFailure(std::move(failure), "after this one");
  if (last_->kind == TestOutcome::kFailed) {
    last_->aftermath = WhyItFailed(failure);
  } else {
    last_ = std::move(failure);
  }
  any_failed_ = true;
}

void Transcript::ConcludeRest(std::string_view prefix, const TestOutcome& outcome) {
  for (const std::string& name : std::set(pending_)) {
    if (!name.starts_with(prefix)) continue;
    TestOutcome copy = outcome;
    copy.name = name;
    Conclude(std::move(copy));
  }
}

void Transcript::Adopt(std::vector<TestOutcome> reported) {
  for (TestOutcome& outcome : reported) Conclude(std::move(outcome));
  assertions_.clear();
  open_message_ = nullptr;
  finished_ = true;
}

void Transcript::Close(const ProgramEnd& end) {
  text_(std::exchange(partial_line_, {}));
  const std::string why_not_run =
      skip_message_.empty() ? "the program did not run this test" : skip_message_;
  TestOutcome text = TakeText();
  const bool orderly = finished_ && end.status;
  const bool well = orderly && text.assertions.empty() && (end.status == 0 || any_failed_);
  if (!orderly || text.assertions.empty()) {
    text.check = end.check;
    text.message = end.what;
  }

  const bool only_one_can_have_run = !has_printer_ && !finished_ && pending_.size() == 1;
  if (only_one_can_have_run) running_ = *pending_.begin();
  const auto next_in_suite = pending_.lower_bound(suite_in_set_up_);
  if (running_ && pending_.contains(*running_)) {
    text.name = *running_;
    text.kind = TestOutcome::kFailed;
    text.message = "the test " + end.what;
    Conclude(std::move(text));
  } else if (well) {
    ConcludeRest("",
                 {.kind = TestOutcome::kSkipped, .message = why_not_run, .output = text.output});
  } else if (!suite_in_set_up_.empty() && next_in_suite != pending_.end() &&
             next_in_suite->starts_with(suite_in_set_up_)) {
    ConcludeRest(suite_in_set_up_, AsOutsideFailure(text, "as it set up this test's suite"));
  } else if (last_) {
    BlameLast(std::move(text));
  } else {
    ConcludeRest("", set_up_failure_.value_or(AsOutsideFailure(text, "before this one")));
  }
  PassOnLast();
}

}  // namespace assay::program_tests
