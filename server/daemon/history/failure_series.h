// Finds where a case began to fail.
#ifndef ASSAY_SERVER_DAEMON_HISTORY_FAILURE_SERIES_H_
#define ASSAY_SERVER_DAEMON_HISTORY_FAILURE_SERIES_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "assay/v1/result.pb.h"

namespace assay::daemon {

struct PastRun {
  int64_t job;
  v1::Verdict verdict;
  // Stands for the owner, the repository and the matrix.
  std::string project;
  std::string branch;
  std::string main_branch;
  std::string commit;
  // It did not test the head of its branch.
  bool is_aside;
};

// The numbers of jobs; 0 for none.
struct FailureSeries {
  int64_t first = 0;
  int64_t passed_before = 0;
  int64_t passed_after = 0;
};

// `runs` is newest first.
FailureSeries LatestFailures(std::vector<PastRun> runs);

// `runs` is newest first, and stays so, except that a commit which was run again goes back to the
// place of its first job: an old pipeline does not become the head of its branch by being repeated.
template <typename Run>
void OrderByCommit(std::vector<Run>& runs) {
  std::map<std::string, int64_t> first_job;
  for (const Run& run : runs) first_job[run.commit] = run.job;
  std::ranges::stable_sort(runs, std::greater(), [&](const Run& run) {
    return run.commit.empty() ? run.job : first_job[run.commit];
  });
}

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_HISTORY_FAILURE_SERIES_H_
