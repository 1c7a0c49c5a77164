#include "server/daemon/history/indexer.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <utility>

#include "proto/verdicts.h"
#include "report/format.h"
#include "server/daemon/history/fingerprint.h"
#include "server/daemon/log/log.h"
#include "wire/daemon.pb.h"

namespace assay::daemon {
namespace {

// Running jobs commit between two transactions, so each is kept short.
constexpr size_t kRowsPerTransaction = 50'000;
constexpr size_t kMostReasonBytes = 200;

// The indexing of one job.
class JobIndexing {
 public:
  JobIndexing(JobStore& store, int64_t number, std::stop_token stop)
      : store_(store), number_(number), stop_(std::move(stop)) {}

  absl::Status Run(const std::string& id) {
    ASSAY_ASSIGN_OR_RETURN(job_, store_.Get(id));
    ASSAY_ASSIGN_OR_RETURN(v1::JobSpec spec, store_.GetSpec(id));
    fingerprints_ = Fingerprints(job_, std::move(spec));
    ASSAY_RETURN_IF_ERROR(ReadResults());
    ASSAY_RETURN_IF_ERROR(CountEarlierPasses());
    // In the table's order, each row goes at the end of a page that is already in memory.
    std::ranges::sort(outcomes_, {}, &Outcome::name_hash);
    std::span<const Outcome> left = outcomes_;
    for (; left.size() > kRowsPerTransaction; left = left.subspan(kRowsPerTransaction)) {
      ASSAY_RETURN_IF_ERROR(CheckNotStopped());
      ASSAY_RETURN_IF_ERROR(store_.writer().UnsyncedTransaction(
          [&](Database& database) { return Insert(database, left.first(kRowsPerTransaction)); }));
      // A mutex does not serve its waiters in turn.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return store_.writer().UnsyncedTransaction([&](Database& database) {
      ASSAY_RETURN_IF_ERROR(Insert(database, left));
      return Complete(database);
    });
  }

 private:
  struct Outcome {
    int64_t name_hash;
    int16_t verdict;
    int16_t skip_cause;
    // A position in `reasons_`.
    uint32_t reason = 0;
  };
  struct Suspect {
    int64_t fingerprint;
    std::string name;
    int64_t earlier_passes = 0;
  };

  absl::Status CheckNotStopped() const {
    return stop_.stop_requested() ? Unavailable("the daemon is stopping") : absl::OkStatus();
  }

  absl::Status ReadResults() {
    const int64_t total = Total(job_.counts());
    outcomes_.reserve(total);
    wire::Outcome result;
    while (std::ssize(outcomes_) < total) {
      ASSAY_RETURN_IF_ERROR(CheckNotStopped());
      ASSAY_ASSIGN_OR_RETURN(const auto page,
                             store_.ReadResults(job_.id(), std::ssize(outcomes_), total));
      for (const std::string& serialized : page) {
        ASSAY_RETURN_IF_ERROR(ParseStored(serialized, result));
        Add(result);
      }
    }
    return absl::OkStatus();
  }

  void Add(const wire::Outcome& result) {
    const auto verdict = static_cast<v1::Verdict>(result.verdict());
    outcomes_.push_back({NameHash(result.name()), static_cast<int16_t>(verdict),
                         static_cast<int16_t>(result.skip_cause())});
    if (verdict == v1::VERDICT_PASSED || verdict == v1::VERDICT_SKIPPED) return;
    outcomes_.back().reason = reasons_.size();
    reasons_.push_back(OneLine(result.reason(), kMostReasonBytes));
    const auto test = fingerprints_.find(result.suite() + "/" + result.test());
    if (CountsAsFailed(verdict) && test != fingerprints_.end())
      suspects_.push_back({test->second, result.name()});
  }

  // A case is counted from its first failure on, so the passes before that are looked up once.
  absl::Status CountEarlierPasses() {
    for (Suspect& suspect : suspects_) {
      ASSAY_RETURN_IF_ERROR(CheckNotStopped());
      ASSAY_ASSIGN_OR_RETURN(
          suspect.earlier_passes,
          store_.searcher().QueryInteger(
              "SELECT coalesce("
              " (SELECT passes FROM suspects WHERE fingerprint = ?1 AND name_hash = ?2),"
              " (SELECT count(*) FROM fingerprints CROSS JOIN outcomes USING (job)"
              "  WHERE fingerprint = ?1 AND name_hash = ?2 AND verdict = ?3))",
              {suspect.fingerprint, NameHash(suspect.name), int64_t{v1::VERDICT_PASSED}}));
    }
    return absl::OkStatus();
  }

  // An attempt that was cut short may have left some of the rows.
  absl::Status Insert(Database& database, std::span<const Outcome> outcomes) const {
    for (const Outcome& outcome : outcomes) {
      ASSAY_RETURN_IF_ERROR(
          database.Execute("INSERT OR IGNORE INTO outcomes VALUES (?, ?, ?, ?, ?)",
                           {number_, outcome.name_hash, int64_t{outcome.verdict},
                            int64_t{outcome.skip_cause}, reasons_[outcome.reason]}));
    }
    return absl::OkStatus();
  }

  absl::Status Complete(Database& database) const {
    for (const Suspect& suspect : suspects_) {
      ASSAY_RETURN_IF_ERROR(
          database.Execute("INSERT OR IGNORE INTO suspects VALUES (?, ?, ?, 0, 0, ?, ?)",
                           {suspect.fingerprint, NameHash(suspect.name), suspect.earlier_passes,
                            job_.owner(), suspect.name}));
    }
    // The trigger `count_job` adds this job to the suspects' counts.
    for (const auto& [test, fingerprint] : fingerprints_) {
      ASSAY_RETURN_IF_ERROR(database.Execute("INSERT OR IGNORE INTO fingerprints VALUES (?, ?)",
                                             {number_, fingerprint}));
    }
    const int64_t end = google::protobuf::util::TimeUtil::TimestampToMicroseconds(job_.end_time());
    ASSAY_RETURN_IF_ERROR(database.Execute("INSERT OR IGNORE INTO indexed_jobs VALUES (?, ?, ?, ?)",
                                           {number_, job_.owner(), end, std::ssize(outcomes_)}));
    return database.Execute("DELETE FROM unindexed WHERE job = ?", {number_});
  }

  JobStore& store_;
  const int64_t number_;
  const std::stop_token stop_;
  v1::Job job_;
  std::map<std::string, int64_t> fingerprints_;
  std::vector<Outcome> outcomes_;
  std::vector<std::string> reasons_ = {""};
  std::vector<Suspect> suspects_;
};

}  // namespace

Indexer::Indexer(JobStore& store, bool eager) : store_(store) {
  if (eager) thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void Indexer::JobEnded() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_due_, true)) wake_.notify_one();
}

void Indexer::Stop() {
  closing_.request_stop();
  thread_ = {};
}

void Indexer::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return is_due_; })) {
    // Small jobs cost less when they are indexed together. A query does not wait for this.
    wake_.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    is_due_ = false;
    lock.unlock();
    if (const absl::Status status = CatchUp(); !status.ok() && !absl::IsUnavailable(status)) {
      LogWarning("cannot add a job to the history", {{"error", Message(status)}});
    }
    lock.lock();
  }
}

absl::Status Indexer::CatchUp() {
  const std::lock_guard lock(working_);
  std::vector<std::pair<int64_t, std::string>> waiting;
  ASSAY_RETURN_IF_ERROR(store_.searcher().Query(
      "SELECT job, id FROM unindexed CROSS JOIN jobs ON number = job ORDER BY job", {},
      [&](const Database::Row& row) {
        waiting.emplace_back(row.Integer(0), row.Bytes(1));
        return true;
      }));
  for (const auto& [number, id] : waiting) {
    if (closing_.stop_requested()) return Unavailable("the daemon is stopping");
    absl::Status status = JobIndexing(store_, number, closing_.get_token()).Run(id);
    // It may have been deleted meanwhile.
    if (status.ok() || absl::IsNotFound(store_.Get(id).status())) continue;
    if (!absl::IsDataLoss(status) && !absl::IsNotFound(status)) return status;
    LogError("a job is left out of the history", {{"job", id}, {"error", Message(status)}});
    ASSAY_RETURN_IF_ERROR(store_.writer().UnsyncedTransaction([&](Database& database) {
      return database.Execute("DELETE FROM unindexed WHERE job = ?", {number});
    }));
  }
  return absl::OkStatus();
}

}  // namespace assay::daemon
