#include "server/program_tests/gtest/follow.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "server/program_tests/gtest/transcript.h"

namespace assay::program_tests {
namespace {

// Calls `cut` after each piece of output, and returns ABORTED if it returns true.
absl::StatusOr<ProgramEnd> Watch(const RunningProgram& running, Transcript& transcript,
                                 const ProcessOrder& order, const std::function<bool()>& cut,
                                 const std::stop_token& stop) {
  using Event = host::Process::Event;
  host::Process& process = *running.process;
  const host::OutputSink read = std::bind_front(&Transcript::Read, &transcript);
  // Starting up and setting up do not count against a test's own time.
  const Seconds between_tests = std::max(order.timeout, Seconds(order.gpu == nullptr ? 10 : 60));
  const auto allowed = [&] { return transcript.in_test() ? order.timeout : between_tests; };
  const auto deadline = [&] {
    return transcript.last_progress() + std::chrono::ceil<Clock::duration>(allowed());
  };
  Event event = Event::kOutput;
  while ((event == Event::kOutput && !cut()) ||
         (event == Event::kDeadline && Clock::now() < deadline())) {
    event = process.Wait(deadline(), stop, read);
  }
  // What it prints from here on must not shift the blame to the next test.
  host::Exit exit = process.End(event == Event::kExited ? read : [](std::string_view) {});
  switch (event) {
    case Event::kOutput:
      return absl::AbortedError("cut short");
    case Event::kStopped:
      return Cancelled("stopped");
    case Event::kDeadline:
      return ProgramEnd{CheckId::kTimeout,
                        fmt::format("did not finish within {:g} s", allowed().count())};
    case Event::kOverLimit:
      return ProgramEnd{CheckId::kCrash, process.excess()};
    default:
      break;
  }
  ASSAY_ASSIGN_OR_RETURN(exit, running.ExitOfProgram(exit));
  if (exit.killed()) return Unavailable("the program {} from outside", exit.Text());
  return ProgramEnd{CheckId::kCrash, exit.Text(),
                    exit.signal == 0 ? std::optional(exit.status) : std::nullopt};
}

}  // namespace

absl::Status FollowTests(const StagedProgram& program, const TestFilter& filter,
                         const ProcessOrder& order, const OutcomeSink& sink,
                         const std::stop_token& stop) {
  std::vector<std::string> flags = {"--gtest_filter=" + filter.For(order.tests)};
  if (order.shuffle_seed) {
    flags.emplace_back("--gtest_shuffle");
    // GoogleTest takes seeds from 1 to 99,999.
    flags.push_back(fmt::format("--gtest_random_seed={}", *order.shuffle_seed % 99'999 + 1));
  }
  ASSAY_ASSIGN_OR_RETURN(const RunningProgram running,
                         program.Start(flags, order.gpu, order.memcheck));
  bool passed_on = false;
  Transcript transcript(order.tests, program.max_output_bytes(), [&](TestOutcome outcome) {
    running.process->BeginCase(0);
    if (outcome.kind == TestOutcome::kSkipped &&
        absl::StripAsciiWhitespace(outcome.message).empty()) {
      outcome.message = "GTEST_SKIP";
    }
    sink(std::move(outcome));
    passed_on = true;
  });
  // The process is cut short only as a test starts, because only then is it known that nothing
  // failed after the test before.
  const auto cut = [&] {
    return std::exchange(passed_on, false) && transcript.in_test() && order.enough &&
           order.enough(/*may_yield=*/true);
  };
  const absl::StatusOr<ProgramEnd> end = Watch(running, transcript, order, cut, stop);
  if (absl::IsAborted(end.status())) return absl::OkStatus();
  ASSAY_RETURN_IF_ERROR(end.status());
  // A test may have sent standard output elsewhere, and the rest of the transcript with it.
  if (!transcript.has_printer() || (!transcript.finished() && end->status)) {
    if (auto reported = running.ReadReport()) {
      transcript.Adopt(*std::move(reported));
    } else if (!transcript.has_printer() && order.tests.size() > 1) {
      return absl::OkStatus();
    }
  }
  transcript.Close(*end);
  return absl::OkStatus();
}

}  // namespace assay::program_tests
