#include "client/report/run_results.h"

#include <algorithm>

#include "base/no_room.h"

namespace assay::client {

void RunResults::AddProblem(const absl::Status& status) {
  constexpr size_t kMostKept = 8;
  if (status.ok() || problems.size() >= kMostKept) return;
  if (std::ranges::count(problems, status) == 0) problems.push_back(status);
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
  if (counts.failed() + counts.flaky() > 0) return kExitFailed;
  if (!run.problems.empty() || counts.errors() + counts.required_device_missing() > 0) {
    return kExitService;
  }
  if (run.cancelled) return kExitCancelled;
  if (!run.skipped_on_gpu.empty()) return kExitNothingRan;
  return counts.passed() >= run.least_passed ? kExitPassed : kExitNothingRan;
}

std::string SummaryLine(const v1::Counts& counts) {
  std::string line = fmt::format("{} passed, {} failed, {} skipped", counts.passed(),
                                 counts.failed() + counts.flaky(), counts.skipped());
  if (counts.errors() > 0) line += fmt::format(", {} errors", counts.errors());
  return line;
}

}  // namespace assay::client
