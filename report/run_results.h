// How a run is going, how it ended, and the exit status that follows.
#ifndef ASSAY_REPORT_RUN_RESULTS_H_
#define ASSAY_REPORT_RUN_RESULTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"
#include "base/status.h"

namespace assay {

inline constexpr int kExitPassed = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitService = 3;
inline constexpr int kExitNothingRan = 5;
inline constexpr int kExitCancelled = 130;

struct Progress {
  // The state of the job that is furthest on. It is unspecified until a job has been submitted.
  v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
  int queue_position = 0;
  int64_t done = 0;
  int64_t total = 0;
  int64_t failed = 0;
  bool cancelling = false;
  std::optional<v1::LongCase> longest_case;
};

struct RunResults {
  std::vector<v1::Job> jobs;
  v1::Counts counts;
  // What kept cases from a verdict, or a report from being whole.
  std::vector<absl::Status> problems;
  bool cancelled = false;
  double seconds = 0;
  // For a run with no cases, if it is known.
  std::string why_no_cases = {};
  // How many random calls `--explore` drew, in how many of the last `jobs`.
  int64_t draws = 0;
  int64_t exploring_jobs = 0;
  // From `--min-passed`.
  std::optional<int64_t> least_passed = {};
  // How many of the failures `--known-failures` excuses.
  int64_t known_failures = 0;
  bool failed_fast = false;
  // The tests that were given up after crashes or hangs, and whether that too is known.
  std::map<std::string, bool> given_up = {};
  bool allow_empty = false;
  // For each pytest test that was given a GPU and skipped all of its cases: that, and why.
  std::vector<std::string> skipped_on_gpu = {};

  void Count(const v1::CaseResult& result, bool is_known);
  // Cases that failures kept from running may hide new ones, so then no failure is excused.
  bool MayHideFailures() const;
  // Ignores an OK status, a repeat, and any problem after the first few.
  void AddProblem(const absl::Status& status);
};

// Why a job was rejected or aborted; otherwise OK. `host` names its daemon.
absl::Status ProblemOf(const v1::Job& job, std::string_view host);

// From a job's creation to its end; 0 until then.
double SecondsOf(const v1::Job& job);

// Marks an error as the user's to mend, whatever its code was.
absl::Status AsUsageError(const absl::Status& status);

int ExitStatus(const absl::Status& error);
int ExitStatus(const RunResults& run);

// Such as "Known failures: 2 of 3."
std::string KnownFailuresText(const RunResults& run);

// "N passed, N failed, N skipped", and ", N errors" if there are any.
std::string SummaryLine(const v1::Counts& counts);

}  // namespace assay

#endif  // ASSAY_REPORT_RUN_RESULTS_H_
