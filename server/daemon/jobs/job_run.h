// Takes one job from its spec to its final state.
#ifndef ASSAY_SERVER_DAEMON_JOBS_JOB_RUN_H_
#define ASSAY_SERVER_DAEMON_JOBS_JOB_RUN_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

#include "base/activity.h"
#include "base/clock.h"
#include "server/daemon/jobs/executor.h"
#include "server/daemon/jobs/job_record.h"
#include "server/daemon/jobs/journal.h"
#include "server/daemon/metrics/metrics.h"
#include "server/daemon/scheduling/scheduler.h"
#include "server/daemon/store/job_files.h"

namespace assay::daemon {

struct JobServices {
  Executor& executor;
  JobStore& store;
  Journal& journal;
  Metrics& metrics;
  // Workers run batches.
  Scheduler& workers;
  // Preparers compile kernels and list the tests of programs.
  Scheduler& preparers;
  // Clerks do the work that needs no other process, which thus never waits for a compiler or a hung
  // kernel.
  Scheduler& clerks;
  // The daemon is stopping. Jobs stop too, with no final state, and resume when it starts again.
  std::stop_token closing;
};

class JobRun final : public Task, public ResultSink, public std::enable_shared_from_this<JobRun> {
 public:
  JobRun(JobServices services, v1::Job job, std::unique_ptr<JobFiles> files);

  const std::shared_ptr<JobRecord>& record() const { return record_; }
  // Zero unless it is waiting for its first case to start.
  Seconds QueueWait() const;
  void AddLongCases(v1::Job& job) const;

  // Expands the spec into cases. The errors are those of `SubmitJob`.
  absl::Status Plan(v1::JobSpec spec);
  // The digests of the uploads that the planned job uses.
  std::vector<std::string> FileDigests() const { return files_->Digests(); }

  // Call one of these two, once: `Start` after `Plan`, or `Resume` for a stored job.
  void Start();
  void Resume();
  void Cancel() { Halt(v1::SKIP_CAUSE_CANCELLED); }

  std::optional<Batch> NextBatch() override;
  bool RunBatch(const Batch& batch, std::optional<int> gpu) override;
  bool NeedsQuiet() const override { return Clock::now() < quiet_until_.load(); }
  // The short pauses between a benchmark's cases count as measuring.
  void SetMeasuring(bool measuring) override {
    quiet_until_ = measuring ? Clock::time_point::max() : DeadlineIn(Scheduler::kStall);
  }
  void Finish() override;

  bool Wants(int64_t case_index) const override;
  void Emit(v1::CaseResult result) override;

 private:
  void PostChore(void (JobRun::*chore)());
  void Reload();
  void Prepare();
  absl::Status RestoreResults(const v1::Job& job);
  void Enqueue();
  bool WantsAny(const Batch& batch) const;
  void Halt(v1::SkipCause cause);
  void SettleTheRest();
  void Conclude();
  void Fail(const absl::Status& status);
  void End(v1::JobState state, std::string_view message);

  const JobServices services_;
  const std::shared_ptr<JobRecord> record_;
  // The job was prepared before a restart, so a failure to prepare it again is not the caller's
  // fault.
  const bool planned_before_;
  // These three must stay in this order, because the workload refers to the files and the spec.
  const std::unique_ptr<JobFiles> files_;
  v1::JobSpec spec_;
  std::unique_ptr<Workload> workload_;
  bool resumed_ = false;
  int64_t next_batch_ = 0;

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> stop_when_closing_;
  std::atomic<Clock::time_point> quiet_until_ = Clock::time_point();
  // Why the cases that are left will be skipped.
  std::atomic<v1::SkipCause> halt_cause_ = v1::SKIP_CAUSE_UNSPECIFIED;

  mutable std::mutex mutex_;
  std::weak_ptr<Task> preparation_;
  std::optional<Clock::time_point> queued_at_;
  std::vector<bool> has_verdict_;
  int64_t cases_left_ = 0;
  // The batches that gave way to another job, and have not run since.
  std::set<int64_t> paused_batches_;
  // One for each batch that is running.
  std::vector<const Activity*> activities_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_JOBS_JOB_RUN_H_
