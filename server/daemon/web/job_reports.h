// The reports of the jobs that people are looking at.
#ifndef ASSAY_SERVER_DAEMON_WEB_JOB_REPORTS_H_
#define ASSAY_SERVER_DAEMON_WEB_JOB_REPORTS_H_

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "server/daemon/history/history.h"
#include "server/daemon/store/job_store.h"

namespace assay::daemon {

// Safe to use from several threads. A few reports are kept, so that a page which asks again costs
// only the results that have come since.
class JobReports {
 public:
  JobReports(JobStore& store, History& history) : store_(store), history_(history) {}

  // Reads for about a second at most, and says whether there is more to come.
  absl::StatusOr<std::string> Json(const v1::Job& job);

 private:
  struct Draft;

  std::shared_ptr<Draft> DraftOf(const std::string& id);
  absl::Status ReadMore(const v1::Job& job, Draft& draft);

  JobStore& store_;
  History& history_;
  std::mutex mutex_;
  // The most recently used comes first.
  std::list<std::pair<std::string, std::shared_ptr<Draft>>> drafts_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_WEB_JOB_REPORTS_H_
