// What callers can see of a job, and what is waiting to be stored.
#ifndef ASSAY_SERVER_DAEMON_JOBS_JOB_RECORD_H_
#define ASSAY_SERVER_DAEMON_JOBS_JOB_RECORD_H_

#include <absl/functional/function_ref.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"
#include "base/status.h"
#include "server/daemon/store/job_store.h"

namespace assay::daemon {

google::protobuf::Timestamp TimestampNow();

// A result or a final state shows only once it is committed, so no crash takes back what a caller
// has seen. Safe to use from several threads.
class JobRecord {
 public:
  struct View {
    v1::Job job;
    // Rises with every change.
    int64_t version = 0;
    // Why no more results can be expected for now.
    absl::Status trouble;
  };
  // How soon a change should be committed.
  enum class Urgency { kAlreadyDue, kSoon, kNow };

  explicit JobRecord(v1::Job job) : id_(job.id()), owner_(job.owner()), counts_(job.counts()) {
    visible_.job = std::move(job);
  }

  const std::string& id() const { return id_; }
  const std::string& owner() const { return owner_; }

  View Look() const;
  // Waits for a version other than `seen`, for at most `patience`.
  View Await(int64_t seen, std::chrono::milliseconds patience) const;

  // Makes a change that a restart may lose, such as a state that is not final. Callers see it at
  // once.
  void Change(absl::FunctionRef<void(v1::Job&)> change);
  // Waits while too much is uncommitted, unless `closing` is requested.
  Urgency Append(const v1::CaseResult& result, const std::stop_token& closing);
  void End(v1::JobState state, std::string_view message);

  // These are for the journal. It takes what has changed since its last call, and then reports
  // whether that was committed.
  JobUpdate TakeUpdate();
  void Committed(const v1::Job& job);
  void SetTrouble(absl::Status trouble);

 private:
  void Announce();

  const std::string id_;
  const std::string owner_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::condition_variable_any taken_;
  View visible_;

  // These run ahead of `visible_`.
  v1::Counts counts_;
  std::vector<ResultChunk> chunks_;
  // The final state, with its message and time.
  std::optional<v1::Job> ending_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_JOBS_JOB_RECORD_H_
