// Streams a job's results to one watcher.
#ifndef ASSAY_SERVER_DAEMON_JOBS_WATCH_H_
#define ASSAY_SERVER_DAEMON_JOBS_WATCH_H_

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <vector>

#include "server/daemon/jobs/job_record.h"
#include "server/daemon/store/job_store.h"

namespace assay::daemon {

struct WatchEvent {
  // Each a serialized `v1::CaseResult`.
  std::vector<std::string> results;
  int64_t next_position = 0;
  std::optional<v1::Job> job;
};

class Watcher {
 public:
  virtual ~Watcher() = default;

  virtual bool IsGone() = 0;
  // May wait for as long as the watcher is slow. False if it is gone.
  virtual bool Send(WatchEvent event) = 0;
};

// Does what `WatchJob` promises. Results are read from the store, so a watcher that falls behind
// costs no memory and holds up nothing.
absl::Status StreamResults(const JobRecord& record, JobStore& store, int64_t position,
                           absl::FunctionRef<void(v1::Job&)> add_live_fields, Watcher& watcher);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_JOBS_WATCH_H_
