// What the page's routes answer, without HTTP's details.
#ifndef ASSAY_SERVER_DAEMON_WEB_SITE_H_
#define ASSAY_SERVER_DAEMON_WEB_SITE_H_

#include <map>
#include <string>

#include "server/daemon/access/caller.h"
#include "server/daemon/jobs/job_manager.h"
#include "server/daemon/web/job_reports.h"

namespace assay::daemon {

// Safe to use from several threads.
class Site {
 public:
  using Parameters = std::multimap<std::string, std::string>;
  struct Document {
    const char* type;
    std::string text;
  };

  // Each must outlive the site.
  Site(JobManager& jobs, JobStore& store, History& history, const Executor& executor);

  absl::StatusOr<Document> Get(const Caller& caller, const std::string& path,
                               const Parameters& parameters);

 private:
  absl::StatusOr<v1::Job> FindJob(const Caller& caller, const std::string& id_or_start);
  absl::StatusOr<std::string> HostJson(const Caller& caller, const Labels& labels);
  absl::StatusOr<std::string> JobsJson(const Caller& caller, const v1::JobFilter& filter);

  JobManager& jobs_;
  History& history_;
  const Executor& executor_;
  JobReports reports_;
  const std::string page_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_WEB_SITE_H_
