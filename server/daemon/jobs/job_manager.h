// Every job of the daemon, live or stored, as each caller may see it.
#ifndef ASSAY_SERVER_DAEMON_JOBS_JOB_MANAGER_H_
#define ASSAY_SERVER_DAEMON_JOBS_JOB_MANAGER_H_

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "server/daemon/access/caller.h"
#include "server/daemon/history/indexer.h"
#include "server/daemon/jobs/job_run.h"
#include "server/daemon/jobs/watch.h"
#include "server/daemon/store/file_store.h"

namespace assay::daemon {

struct JobOptions {
  int workers = 1;
  int preparers = 1;
  int listers = 1;
  // Beside each of those three, and the clerks.
  int spare_threads = 0;
  Budget budget = {};
  int64_t max_request_bytes = 64 << 20;
  int64_t max_jobs_per_owner = 1000;
};

// Safe to use from several threads. Its errors are those that the API documents.
class JobManager {
 public:
  // Each must outlive the manager.
  struct Parts {
    const StateDir& state;
    JobStore& store;
    FileStore& files;
    Executor& executor;
    Metrics& metrics;
    Indexer& indexer;
  };

  JobManager(Parts parts, JobOptions options);
  ~JobManager() { Close(); }

  // Takes up the jobs that the last daemon left unfinished, or aborts them. Call it first.
  absl::Status Recover(bool resume);

  absl::StatusOr<v1::Job> Submit(const Caller& caller, v1::JobSpec spec,
                                 const std::string& request_id);
  absl::StatusOr<v1::Job> Get(const Caller& caller, const std::string& id);
  absl::StatusOr<v1::JobSpec> GetSpec(const Caller& caller, const std::string& id);
  absl::StatusOr<JobPage> List(const Caller& caller, const v1::JobFilter& filter, Page page);
  absl::StatusOr<v1::Job> Cancel(const Caller& caller, const std::string& id);
  absl::Status Delete(const Caller& caller, const std::string& id);
  absl::Status Watch(const Caller& caller, const std::string& id, int64_t position,
                     Watcher& watcher);
  // Gives `take` each name in turn. It stops early if `is_gone` returns true or `take` returns
  // false.
  absl::Status ListCases(const Caller& caller, const v1::JobSpec& spec,
                         absl::FunctionRef<bool()> is_gone,
                         absl::FunctionRef<bool(std::string name)> take);

  // Calls Executor::TryDetectors, and gives up when the daemon stops.
  std::vector<v1::Detector> TryDetectors() {
    return parts_.executor.TryDetectors(closing_.get_token());
  }

  // Fills in only the readings that concern jobs.
  Readings Read() const;
  absl::StatusOr<int> Expire(const Retention& retention, WallTime now);

  // Refuses new jobs from now on.
  void Drain() { draining_ = true; }
  bool IsIdle() const;
  bool HasWatchers() const;
  // Stops every job where it is, stores what it has, and sends its watchers away.
  void Close();

 private:
  using Runs = std::vector<std::shared_ptr<JobRun>>;

  JobServices Services();
  absl::Status CheckSize(const v1::JobSpec& spec) const;
  absl::Status Admit(const std::shared_ptr<JobRun>& run);
  void Retire(const v1::Job& job);
  std::shared_ptr<JobRun> FindLive(const std::string& id) const;
  Runs AllLive() const;
  v1::Job Summary(const JobRun& run) const;
  // Sets the fields that are never stored.
  void AddLiveFields(const JobRun& run, v1::Job& job) const;

  const Parts parts_;
  const JobOptions options_;
  std::atomic<bool> draining_ = false;
  std::stop_source closing_;

  mutable std::mutex mutex_;
  // A job is added here before it is stored, and removed after its final state is stored.
  std::map<std::string, std::shared_ptr<JobRun>> live_;
  std::multiset<std::string> watched_;

  Journal journal_;
  Scheduler workers_;
  Scheduler preparers_;
  Scheduler listers_;
  Scheduler clerks_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_JOBS_JOB_MANAGER_H_
