#include "server/daemon/history/failure_series.h"

#include "proto/labels.h"
#include "proto/verdicts.h"

namespace assay::daemon {
namespace {

bool IsAFailure(const PastRun& run) { return CountsAsFailed(run.verdict); }

// A pass on another branch says nothing about this one's failures.
std::vector<PastRun> RunsOn(const std::string& project, const std::string& branch,
                            std::vector<PastRun> runs) {
  std::erase_if(runs,
                [&](const PastRun& run) { return run.project != project || run.branch != branch; });
  OrderByCommit(runs);
  return runs;
}

// Each of `runs` passed or failed.
FailureSeries SeriesIn(const std::vector<PastRun>& runs) {
  FailureSeries series;
  auto run = runs.begin();
  for (; run != runs.end() && !IsAFailure(*run); ++run) series.passed_after = run->job;
  for (; run != runs.end() && IsAFailure(*run); ++run) series.first = run->job;
  if (run != runs.end()) series.passed_before = run->job;
  return series;
}

}  // namespace

FailureSeries LatestFailures(std::vector<PastRun> runs) {
  std::erase_if(runs, [](const PastRun& run) {
    return !IsAFailure(run) && run.verdict != v1::VERDICT_PASSED;
  });
  if (std::ranges::any_of(runs,
                          [](const PastRun& run) { return IsAFailure(run) && !run.is_aside; }))
    std::erase_if(runs, std::mem_fn(&PastRun::is_aside));
  const auto latest = std::ranges::find_if(runs, IsAFailure);
  if (latest == runs.end()) return {};
  // Every branch inherits a failure from the main one, which is where to look for its cause.
  for (const std::string& name : MainBranchNames(latest->main_branch)) {
    const std::vector<PastRun> on_main = RunsOn(latest->project, name, runs);
    if (!on_main.empty() && IsAFailure(on_main.front())) return SeriesIn(on_main);
  }
  return SeriesIn(RunsOn(latest->project, latest->branch, runs));
}

}  // namespace assay::daemon
