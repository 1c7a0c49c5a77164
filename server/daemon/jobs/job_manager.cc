#include "server/daemon/jobs/job_manager.h"

#include <absl/cleanup/cleanup.h>

#include "proto/names.h"
#include "proto/verdicts.h"
#include "server/daemon/log/log.h"

namespace assay::daemon {

JobManager::JobManager(Parts parts, JobOptions options)
    : parts_(parts),
      options_(std::move(options)),
      journal_(parts.store, parts.metrics, [this](const v1::Job& job) { Retire(job); }),
      workers_({options_.workers, options_.spare_threads}, options_.budget,
               [this] { return parts_.executor.GpusInService(); }),
      preparers_({options_.preparers, options_.spare_threads}),
      listers_({options_.listers, options_.spare_threads}),
      clerks_({2, options_.spare_threads}) {}

JobServices JobManager::Services() {
  return {parts_.executor, parts_.store, journal_, parts_.metrics,
          workers_,        preparers_,   clerks_,  closing_.get_token()};
}

absl::Status JobManager::Recover(bool resume) {
  ASSAY_ASSIGN_OR_RETURN(std::vector<UnfinishedJob> unfinished, parts_.store.Unfinished());
  for (auto& [job, cancelled, digests] : unfinished) {
    auto files = std::make_unique<JobFiles>(parts_.files, job.owner());
    // They are verified when the job is prepared, which a shutdown can stop.
    for (const std::string& digest : digests) files->Keep(digest);
    const auto run = std::make_shared<JobRun>(Services(), job, std::move(files));
    {
      const std::lock_guard lock(mutex_);
      live_.emplace(job.id(), run);
    }
    if (!resume) {
      run->record()->End(v1::JOB_STATE_ABORTED, "the daemon was restarted with --no-resume");
      journal_.Schedule(run->record(), JobRecord::Urgency::kNow);
      continue;
    }
    LogInfo("job resumed",
            {{"job", job.id()}, {"owner", job.owner()}, {"results", Total(job.counts())}});
    if (cancelled) run->Cancel();
    run->Resume();
  }
  return absl::OkStatus();
}

void JobManager::Retire(const v1::Job& job) {
  // This reference makes sure that the run is destroyed outside the lock.
  const std::shared_ptr<JobRun> run = FindLive(job.id());
  if (run == nullptr) return;
  {
    const std::lock_guard lock(mutex_);
    live_.erase(job.id());
  }
  parts_.metrics.JobEnded(job.state());
  parts_.indexer.JobEnded();
  const v1::Counts& counts = job.counts();
  if (job.state() == v1::JOB_STATE_ABORTED) {
    return LogError("job aborted",
                    {{"job", job.id()}, {"owner", job.owner()}, {"error", job.message()}});
  }
  LogInfo("job ended", {{"job", job.id()},
                        {"owner", job.owner()},
                        {"state", Name(job.state())},
                        {"passed", counts.passed()},
                        {"failed", counts.failed() + counts.flaky()},
                        {"skipped", counts.skipped()},
                        {"errors", counts.errors()}});
}

std::shared_ptr<JobRun> JobManager::FindLive(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = live_.find(id);
  return found == live_.end() ? nullptr : found->second;
}

JobManager::Runs JobManager::AllLive() const {
  const std::lock_guard lock(mutex_);
  Runs runs;
  runs.reserve(live_.size());
  for (const auto& [id, run] : live_) runs.push_back(run);
  return runs;
}

v1::Job JobManager::Summary(const JobRun& run) const {
  v1::Job job = run.record()->Look().job;
  AddLiveFields(run, job);
  return job;
}

void JobManager::AddLiveFields(const JobRun& run, v1::Job& job) const {
  if (job.state() == v1::JOB_STATE_QUEUED) job.set_queue_position(workers_.Position(&run));
  if (job.state() == v1::JOB_STATE_RUNNING) run.AddLongCases(job);
}

absl::StatusOr<v1::Job> JobManager::Get(const Caller& caller, const std::string& id) {
  const std::shared_ptr<JobRun> run = FindLive(id);
  absl::StatusOr<v1::Job> job = run != nullptr ? Summary(*run) : parts_.store.Get(id);
  if (job.ok() && !caller.Sees(job->owner())) return NoSuchJob(id);
  return job;
}

absl::StatusOr<v1::JobSpec> JobManager::GetSpec(const Caller& caller, const std::string& id) {
  ASSAY_RETURN_IF_ERROR(Get(caller, id).status());
  return parts_.store.GetSpec(id);
}

absl::StatusOr<JobPage> JobManager::List(const Caller& caller, const v1::JobFilter& filter,
                                         Page page) {
  const OwnerScope scope = filter.only_own() ? OwnerScope(caller.owner) : caller.Scope();
  return parts_.store.List(scope, filter, page, [&](v1::Job& job) {
    if (const std::shared_ptr<JobRun> run = FindLive(job.id())) job = Summary(*run);
  });
}

absl::Status JobManager::Delete(const Caller& caller, const std::string& id) {
  ASSAY_ASSIGN_OR_RETURN(const v1::Job job, Get(caller, id));
  if (!IsFinal(job.state())) {
    return FailedPrecondition("job {} has not ended: wait for it or cancel it", id);
  }
  ASSAY_RETURN_IF_ERROR(parts_.store.Delete(id));
  LogInfo("job deleted", {{"job", id}, {"by", caller.owner}});
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> JobManager::Cancel(const Caller& caller, const std::string& id) {
  ASSAY_RETURN_IF_ERROR(Get(caller, id).status());
  if (const std::shared_ptr<JobRun> run = FindLive(id)) {
    LogInfo("job cancelled", {{"job", id}, {"by", caller.owner}});
    run->Cancel();
    // On a full disk the job is still stopped, but it would resume if the daemon crashed before it
    // ended.
    if (const absl::Status stored = parts_.store.MarkCancelled(id); !stored.ok()) {
      LogWarning("cannot store a cancellation", {{"job", id}, {"error", Message(stored)}});
    }
  }
  return Get(caller, id);
}

absl::Status JobManager::Watch(const Caller& caller, const std::string& id, int64_t position,
                               Watcher& watcher) {
  std::unique_lock lock(mutex_);
  const auto mark = watched_.insert(id);
  lock.unlock();
  const absl::Cleanup unmark = [&] {
    lock.lock();
    watched_.erase(mark);
  };

  // Only the record is held, so that a stalled watcher keeps no spec in memory and no file pinned.
  std::shared_ptr<JobRecord> record;
  std::weak_ptr<JobRun> live;
  if (const std::shared_ptr<JobRun> run = FindLive(id)) {
    record = run->record();
    live = run;
  } else {
    ASSAY_ASSIGN_OR_RETURN(v1::Job job, parts_.store.Get(id));
    record = std::make_shared<JobRecord>(std::move(job));
  }
  if (!caller.Sees(record->owner())) return NoSuchJob(id);
  const auto add_live_fields = [&](v1::Job& job) {
    if (const std::shared_ptr<JobRun> run = live.lock()) AddLiveFields(*run, job);
  };
  return StreamResults(*record, parts_.store, position, add_live_fields, watcher);
}

Readings JobManager::Read() const {
  Readings readings;
  for (const std::shared_ptr<JobRun>& run : AllLive()) {
    const v1::Job job = run->record()->Look().job;
    readings.preparing_jobs += job.state() == v1::JOB_STATE_PREPARING ? 1 : 0;
    readings.queued_jobs += job.state() == v1::JOB_STATE_QUEUED ? 1 : 0;
    readings.running_jobs += job.state() == v1::JOB_STATE_RUNNING ? 1 : 0;
    readings.queued_cases += job.case_count() - Total(job.counts());
    readings.longest_queue_wait_seconds =
        std::max(readings.longest_queue_wait_seconds, run->QueueWait().count());
  }
  return readings;
}

absl::StatusOr<int> JobManager::Expire(const Retention& retention, WallTime now) {
  return parts_.store.Expire(retention, now, [&](const std::string& id) {
    const std::lock_guard lock(mutex_);
    return watched_.contains(id);
  });
}

bool JobManager::IsIdle() const {
  const std::lock_guard lock(mutex_);
  return live_.empty();
}

bool JobManager::HasWatchers() const {
  const std::lock_guard lock(mutex_);
  return !watched_.empty();
}

void JobManager::Close() {
  Drain();
  closing_.request_stop();
  for (Scheduler* scheduler : {&workers_, &preparers_, &listers_, &clerks_}) scheduler->Stop();
  journal_.Stop();
  for (const std::shared_ptr<JobRun>& run : AllLive()) {
    run->record()->SetTrouble(
        Unavailable("the daemon is stopping; the job will go on when it starts again"));
  }
}

}  // namespace assay::daemon
