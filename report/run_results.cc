#include "report/run_results.h"

#include <algorithm>

#include "base/no_room.h"
#include "proto/verdicts.h"

namespace assay {

void RunResults::Count(const v1::CaseResult& result, bool is_known) {
  Tally(result, counts);
  known_failures += is_known && CountsAsFailed(result.verdict()) ? 1 : 0;
  failed_fast |= result.skip_cause() == v1::SKIP_CAUSE_FAIL_FAST;
  if (WasGivenUp(result.skip_cause())) given_up[result.suite() + "/" + result.test()] |= is_known;
}

bool RunResults::MayHideFailures() const {
  return failed_fast ||
         std::ranges::any_of(given_up, [](const auto& test) { return !test.second; });
}

void RunResults::AddProblem(const absl::Status& status) {
  constexpr size_t kMostKept = 8;
  if (status.ok() || problems.size() >= kMostKept) return;
  if (std::ranges::count(problems, status) == 0) problems.push_back(status);
}

absl::Status ProblemOf(const v1::Job& job, std::string_view host) {
  if (job.state() == v1::JOB_STATE_REJECTED) return InvalidArgument("{}", job.message());
  if (job.state() != v1::JOB_STATE_ABORTED) return absl::OkStatus();
  return absl::AbortedError(fmt::format("{} gave up the job: {}", host, job.message()));
}

double SecondsOf(const v1::Job& job) {
  const auto &start = job.create_time(), &end = job.end_time();
  return std::max(0.0, static_cast<double>(end.seconds() - start.seconds()) +
                           (end.nanos() - start.nanos()) * 1e-9);
}

absl::Status AsUsageError(const absl::Status& status) {
  return status.ok() ? status : absl::InvalidArgumentError(status.message());
}

int ExitStatus(const absl::Status& error) {
  if (absl::IsCancelled(error)) return kExitCancelled;
  return absl::IsInvalidArgument(error) || IsTooLarge(error) ? kExitUsage : kExitService;
}

int ExitStatus(const RunResults& run) {
  const v1::Counts& counts = run.counts;
  for (const absl::Status& problem : run.problems) {
    if (ExitStatus(problem) == kExitUsage) return kExitUsage;
  }
  if (counts.failed() + counts.flaky() > (run.MayHideFailures() ? 0 : run.known_failures))
    return kExitFailed;
  if (!run.problems.empty() || counts.errors() + counts.required_device_missing() > 0) {
    return kExitService;
  }
  if (run.cancelled) return kExitCancelled;
  if (!run.skipped_on_gpu.empty()) return kExitNothingRan;
  if (run.allow_empty && Total(counts) == 0) return kExitPassed;
  const int64_t least = run.least_passed.value_or(run.known_failures > 0 ? 0 : 1);
  return counts.passed() >= least ? kExitPassed : kExitNothingRan;
}

std::string KnownFailuresText(const RunResults& run) {
  const char* unrun = run.failed_fast         ? ", but --fail-fast has left cases unrun"
                      : run.MayHideFailures() ? ", but new crashes or hangs have left cases unrun"
                                              : "";
  return fmt::format("Known failures: {} of {}{}.", run.known_failures,
                     run.counts.failed() + run.counts.flaky(), unrun);
}

std::string SummaryLine(const v1::Counts& counts) {
  std::string line = fmt::format("{} passed, {} failed, {} skipped", counts.passed(),
                                 counts.failed() + counts.flaky(), counts.skipped());
  if (counts.errors() > 0) line += fmt::format(", {} errors", counts.errors());
  return line;
}

}  // namespace assay
