// What the RPC layer calls.
#ifndef ASSAY_SERVER_DAEMON_RPC_BACKEND_H_
#define ASSAY_SERVER_DAEMON_RPC_BACKEND_H_

#include <cstdint>
#include <map>
#include <string>

#include "assay/v1/service.pb.h"
#include "server/daemon/access/authenticator.h"
#include "server/daemon/history/history.h"
#include "server/daemon/jobs/executor.h"
#include "server/daemon/jobs/job_manager.h"
#include "server/daemon/metrics/metrics.h"
#include "server/daemon/store/file_store.h"

namespace assay::daemon {

// Each open stream takes a thread.
struct StreamLimits {
  int64_t max_watches_per_owner = 1000;
  // Uploads, downloads and listings of cases.
  int64_t max_transfers_per_owner = 256;
};

struct Backend {
  const Authenticator& authenticator;
  JobManager& jobs;
  History& history;
  FileStore& files;
  const Executor& executor;
  Metrics& metrics;
  v1::ListOperatorsResponse operators;
  StreamLimits stream_limits;
  // Every limit of the daemon's, by name.
  std::map<std::string, int64_t> limits;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_RPC_BACKEND_H_
