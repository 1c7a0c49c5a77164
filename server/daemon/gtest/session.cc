#include "server/daemon/gtest/session.h"

#include <algorithm>
#include <utility>

#include "server/daemon/process/pool/sanitizer_report.h"

namespace assay::daemon {
namespace {

constexpr Seconds kShortestHold{5};

std::string FilterFor(std::span<const std::string> tests) {
  std::string filter;
  for (std::string name : tests) {
    // A filter cannot quote these. Any other test that it then picks is ignored.
    std::ranges::replace_if(name, [](char c) { return c == ':' || c == '-' || c == '*'; }, '?');
    filter += (filter.empty() ? "" : ":") + name;
  }
  return "--gtest_filter=" + filter;
}

void NoteSanitizerReport(TestOutcome& outcome) {
  if (const absl::Status checked = CheckSanitizerWorked(outcome.output); !checked.ok()) {
    if (outcome.kind != TestOutcome::kPassed) return;
    outcome.kind = TestOutcome::kUnchecked;
    outcome.message = Message(checked);
    return;
  }
  const std::string_view finding = SanitizerFinding(outcome.output);
  if (finding.empty()) return;
  outcome.kind = TestOutcome::kFailed;
  outcome.check = "sanitizer";
  outcome.message = finding;
}

}  // namespace

absl::Status Session::Run(std::span<const std::string> tests, const Transcript::Sink& sink,
                          const std::function<bool()>& enough) {
  if (stop_.stop_requested()) return Cancelled("stopped");
  ASSAY_ASSIGN_OR_RETURN(const auto claim, options_.program->host().pool.ClaimForProgram(
                                               options_.device, stop_, options_.gpu));
  ran_on_ = claim->name();
  absl::Status status = Cancelled("stopped");
  claim->Hold(stop_, [&] { status = Follow(tests, *claim, sink, enough); });
  if (!status.ok() && !absl::IsCancelled(status)) claim->Suspect();
  return status;
}

absl::Status Session::Follow(std::span<const std::string> tests, const Devices::Claim& claim,
                             const Transcript::Sink& sink,
                             const std::function<bool()>& enough) const {
  const GtestHost& host = options_.program->host();
  std::vector<std::string> flags = {FilterFor(tests)};
  if (options_.shuffle_seed) {
    flags.emplace_back("--gtest_shuffle");
    flags.push_back(fmt::format("--gtest_random_seed={}", *options_.shuffle_seed));
  }
  ASSAY_ASSIGN_OR_RETURN(
      const RunningProgram running,
      options_.program->Start(flags, claim.gpu(), host.memcheck && claim.gpu() != nullptr));
  const auto start = ProcessClock::now();
  bool passed_on = false;
  Transcript transcript(tests, host.launcher.limits().max_output_bytes, [&](TestOutcome outcome) {
    running.process->BeginCase(0);
    if (options_.sanitize || outcome.check == "crash") NoteSanitizerReport(outcome);
    sink(std::move(outcome));
    passed_on = true;
  });
  const absl::StatusOr<ProgramEnd> end = Watch(running, transcript, [&] {
    // Only as a test starts is it known that nothing failed after the one before.
    if (!std::exchange(passed_on, false) || !transcript.in_test() || !enough) return false;
    // The queue does not know of all who need this GPU: a job that is being prepared may too.
    return enough() || (ProcessClock::now() - start > kShortestHold && claim.KeepsOthersWaiting());
  });
  if (absl::IsAborted(end.status())) return absl::OkStatus();
  ASSAY_RETURN_IF_ERROR(end.status());
  // A test may have sent standard output elsewhere, and the rest of the transcript with it.
  if (!transcript.has_printer() || (!transcript.finished() && end->status)) {
    if (auto reported = running.ReadReport()) {
      transcript.Adopt(*std::move(reported));
    } else if (!transcript.has_printer() && tests.size() > 1) {
      return absl::OkStatus();
    }
  }
  transcript.Close(*end);
  return absl::OkStatus();
}

absl::StatusOr<ProgramEnd> Session::Watch(const RunningProgram& running, Transcript& transcript,
                                          const std::function<bool()>& cut) const {
  using Event = Process::Event;
  Process& process = *running.process;
  const OutputSink read = std::bind_front(&Transcript::Read, &transcript);
  // Starting up and setting up do not count against a test's own time.
  const Seconds between_tests = std::max(options_.timeout, Seconds(ran_on_ == "cpu" ? 10 : 60));
  const auto allowed = [&] { return transcript.in_test() ? options_.timeout : between_tests; };
  const auto deadline = [&] {
    return transcript.last_step() + std::chrono::ceil<ProcessClock::duration>(allowed());
  };
  Event event = Event::kOutput;
  while ((event == Event::kOutput && !cut()) ||
         (event == Event::kDeadline && ProcessClock::now() < deadline())) {
    event = process.Wait(deadline(), stop_, read);
  }
  // What it prints from here on must not shift the blame to the next test.
  Exit exit = process.End(event == Event::kExited ? read : [](std::string_view) {});
  switch (event) {
    case Event::kOutput:
      return absl::AbortedError("cut short");
    case Event::kStopped:
      return Cancelled("stopped");
    case Event::kDeadline:
      return ProgramEnd{"timeout", fmt::format("did not finish within {:g} s", allowed().count())};
    case Event::kOverLimit:
      return ProgramEnd{"crash", process.excess()};
    default:
      break;
  }
  ASSAY_ASSIGN_OR_RETURN(exit, running.ExitOfProgram(exit));
  if (exit.killed()) return Unavailable("the program {} from outside", exit.Text());
  return ProgramEnd{"crash", exit.Text(),
                    exit.signal == 0 ? std::optional(exit.status) : std::nullopt};
}

}  // namespace assay::daemon
