// Adds the jobs that have ended to the history's tables, on a thread of its own.
#ifndef ASSAY_SERVER_DAEMON_HISTORY_INDEXER_H_
#define ASSAY_SERVER_DAEMON_HISTORY_INDEXER_H_

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

#include "server/daemon/store/job_store.h"

namespace assay::daemon {

// Safe to use from several threads. Its queue is in the database, so a crash loses nothing, and the
// jobs of an older release go the same way as new ones.
class Indexer {
 public:
  // Unless it is `eager`, it works only when asked to catch up.
  Indexer(JobStore& store, bool eager);
  ~Indexer() { Stop(); }

  void JobEnded();
  // Returns once every job that had ended is indexed.
  absl::Status CatchUp();
  // `CatchUp` is UNAVAILABLE from now on.
  void Stop();

 private:
  void Run(const std::stop_token& stop);

  JobStore& store_;
  std::stop_source closing_;
  std::mutex working_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool is_due_ = true;
  std::jthread thread_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_HISTORY_INDEXER_H_
