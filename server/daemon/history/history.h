// What became of cases in the jobs that have ended.
#ifndef ASSAY_SERVER_DAEMON_HISTORY_HISTORY_H_
#define ASSAY_SERVER_DAEMON_HISTORY_HISTORY_H_

#include <string>

#include "assay/v1/history.pb.h"
#include "server/daemon/history/indexer.h"
#include "server/daemon/store/job_store.h"

namespace assay::daemon {

// Safe to use from several threads. history.proto describes the answers, each of which covers every
// job that had ended when it was asked for.
class History {
 public:
  History(JobStore& store, Indexer& indexer) : database_(store.searcher()), indexer_(indexer) {}

  absl::StatusOr<v1::GetCaseHistoryResponse> OfCase(OwnerScope owner, const std::string& name,
                                                    const Labels& labels, Page page);
  absl::StatusOr<v1::ListFlakyCasesResponse> Flaky(OwnerScope owner, Page page);
  absl::StatusOr<v1::GetLatestRunsResponse> Latest(OwnerScope owner,
                                                   const v1::GetLatestRunsRequest& request);

 private:
  // Leaves `run` empty if the job is gone.
  absl::Status ReadRun(int64_t job, int64_t name_hash, v1::CaseRun& run);

  SharedDatabase& database_;
  Indexer& indexer_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_HISTORY_HISTORY_H_
