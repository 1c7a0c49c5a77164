// Jobs, their specs and their results, in SQLite.
#ifndef ASSAY_SERVER_DAEMON_STORE_JOB_STORE_H_
#define ASSAY_SERVER_DAEMON_STORE_JOB_STORE_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/history.pb.h"
#include "base/status.h"
#include "server/daemon/store/job_query.h"
#include "server/daemon/store/result_chunk.h"
#include "server/daemon/store/retention.h"
#include "server/daemon/store/shared_database.h"

namespace assay::daemon {

struct Submission {
  std::string request_id;
  std::string spec_digest;
  std::string serialized_spec;
  // The digests of the files that the spec needs.
  std::vector<std::string> files;
};

// A job's new summary, and the results that its counts have gained since the last one.
struct JobUpdate {
  v1::Job job;
  std::vector<ResultChunk> chunks;
};

struct UnfinishedJob {
  v1::Job job;
  bool cancelled = false;
  std::vector<std::string> files;
};

// Keeps a page of jobs or of results well under the 4 MiB that gRPC clients take by default.
inline constexpr size_t kPageBytes = 1 << 20;

struct Page {
  // 0, or where an earlier page said that the next one starts.
  int64_t start = 0;
  int size = 50;
};

struct JobPage {
  std::vector<v1::Job> jobs;
  // Where the next page starts, or 0 if this is the last.
  int64_t next = 0;
};

// What a caller is told of a job that does not exist, or that is not theirs to see.
absl::Status NoSuchJob(std::string_view id);

// Safe to use from several threads. Reading does not wait for a commit.
class JobStore {
 public:
  static absl::StatusOr<std::unique_ptr<JobStore>> Open(const std::string& path, bool durable);

  // ALREADY_EXISTS if the owner has used the request id.
  absl::Status Insert(const v1::Job& job, const Submission& submission);
  // All in one transaction.
  absl::Status Apply(std::span<const JobUpdate> updates);
  absl::Status MarkCancelled(std::string_view id);

  // The id of the job that this submission has made before, if any. ALREADY_EXISTS if its request
  // id came with another spec.
  absl::StatusOr<std::optional<std::string>> FindRepeat(std::string_view owner,
                                                        const Submission& submission);
  absl::StatusOr<v1::Job> Get(std::string_view id);
  absl::StatusOr<v1::JobSpec> GetSpec(std::string_view id);
  // Newest first. `update` brings a job that has not ended up to date, before it is filtered.
  absl::StatusOr<JobPage> List(OwnerScope owner, const v1::JobFilter& filter, Page wanted,
                               absl::FunctionRef<void(v1::Job&)> update);
  // Oldest first.
  absl::StatusOr<std::vector<UnfinishedJob>> Unfinished();
  // Serialized results from `begin` on: at least one, none from `end` on, and not much more than
  // a megabyte.
  absl::StatusOr<std::vector<std::string>> ReadResults(std::string_view id, int64_t begin,
                                                       int64_t end);

  absl::Status Delete(std::string_view id);
  // Removes jobs that have ended, oldest first, and says how many.
  absl::StatusOr<int> Expire(const Retention& retention, WallTime now,
                             absl::FunctionRef<bool(const std::string& id)> in_use);

  // For the history, which has tables of its own in the same file.
  SharedDatabase& writer() { return writer_; }
  // For queries that may go through every job, so that no watcher waits for them.
  SharedDatabase& searcher() { return searcher_; }

 private:
  JobStore() = default;
  absl::Status ReadMessage(std::string_view sql, std::string_view id,
                           google::protobuf::MessageLite& message);
  absl::Status ReturnFreePages();

  SharedDatabase writer_;
  SharedDatabase reader_;
  SharedDatabase searcher_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_STORE_JOB_STORE_H_
