#include "server/program_tests/program_driver.h"

#include "server/host/pool/sanitizer_report.h"

namespace assay::program_tests {
namespace {

constexpr Seconds kShortestHold{5};

void NoteSanitizerReport(TestOutcome& outcome) {
  const host::SanitizerReports reports = host::ReadSanitizerReports(outcome.output);
  if (!reports.checked.ok()) {
    if (outcome.kind != TestOutcome::kPassed) return;
    outcome.kind = TestOutcome::kUnchecked;
    outcome.message = Message(reports.checked);
    return;
  }
  if (reports.finding.empty()) return;
  outcome.kind = TestOutcome::kFailed;
  outcome.check = CheckId::kSanitizer;
  outcome.message = reports.finding;
}

}  // namespace

absl::Status ProgramDriver::Run(std::span<const std::string> tests, const OutcomeSink& sink,
                                const Enough& enough, Variation variation) {
  if (stop_.stop_requested()) return Cancelled("stopped");
  ASSAY_ASSIGN_OR_RETURN(const auto claim,
                         options_.pool.ClaimForProgram(options_.device, stop_, options_.gpu));
  ran_on_ = claim->device();
  const OutcomeSink read_reports = [&](TestOutcome outcome) {
    if (options_.sanitize || outcome.check == CheckId::kCrash) NoteSanitizerReport(outcome);
    sink(std::move(outcome));
  };
  absl::Status status = Cancelled("stopped");
  claim->Hold(stop_, [&] {
    const Stopwatch held;
    // The queue does not know of all who need this GPU: a job that is being prepared may too.
    const Enough should_end = [&](bool may_yield) {
      return enough(may_yield) ||
             (may_yield && held.Elapsed() > kShortestHold && claim->KeepsOthersWaiting());
    };
    status = options_.program.Run(
        {tests, claim->gpu(), options_.timeout, options_.shuffle_seed,
         options_.memcheck && ran_on_.is_gpu(), variation, enough ? should_end : nullptr},
        read_reports, stop_);
  });
  if (!status.ok() && !absl::IsCancelled(status)) claim->Suspect();
  return status;
}

}  // namespace assay::program_tests
