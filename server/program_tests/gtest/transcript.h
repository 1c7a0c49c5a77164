// Follows a GoogleTest program by what it prints, and gives each test that it ran an outcome.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_TRANSCRIPT_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_TRANSCRIPT_H_

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "server/host/spawn/capped_output.h"
#include "server/program_tests/outcome.h"

namespace assay::program_tests {

// How the process ended.
struct ProgramEnd {
  // A crash or a timeout.
  CheckId check;
  // With no subject: "exited with status 1".
  std::string what;
  // Unset if it did not exit by itself.
  std::optional<int> status = {};
};

class Transcript {
 public:
  using Sink = std::function<void(TestOutcome)>;

  // `sink` gets each of `tests` once at most.
  Transcript(std::span<const std::string> tests, size_t max_output_bytes, Sink sink);

  void Read(std::string_view bytes);

  // When the last test or suite began or ended.
  Clock::time_point last_progress() const { return last_progress_; }
  bool in_test() const { return running_.has_value(); }
  // False for a program that has put a printer of its own in the place of GoogleTest's.
  bool has_printer() const { return has_printer_; }
  // Whether it was seen to get to the end of its tests.
  bool finished() const { return finished_; }

  // Takes the outcomes from the XML report instead. Call it before `Close`.
  void Adopt(std::vector<TestOutcome> reported);
  // At least one test has an outcome after this. Those with none need another process.
  void Close(const ProgramEnd& end);

 private:
  void ReadLine(std::string_view line);
  bool ReadHeading(std::string_view line);
  bool ReadTestEnd(std::string_view line);
  void ReadText(std::string_view line);
  // What was printed since the last test or suite began or ended.
  TestOutcome TakeText();
  void Conclude(TestOutcome outcome);
  void PassOnLast();
  void BlameLast(TestOutcome failure);
  void ConcludeRest(std::string_view prefix, const TestOutcome& outcome);

  std::set<std::string, std::less<>> pending_;
  Sink sink_;
  std::string partial_line_;
  Clock::time_point last_progress_ = Clock::now();
  bool has_printer_ = false;
  bool finished_ = false;
  bool any_failed_ = false;

  host::CappedOutput text_;
  std::vector<v1::Assertion> assertions_;
  std::string skip_message_;
  // The message that further lines belong to, if any.
  std::string* open_message_ = nullptr;

  std::optional<std::string> running_;
  // "Suite.", from its heading until its first test starts.
  std::string suite_in_set_up_;
  // A failure during set-up. It is charged to the next test, and to those that GoogleTest skips
  // because of it. Its `name` is the prefix of their names.
  std::optional<TestOutcome> set_up_failure_;
  // The last outcome is held back, so that a failure after that test can be attached to it.
  std::optional<TestOutcome> last_;
};

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_TRANSCRIPT_H_
