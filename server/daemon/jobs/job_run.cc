#include "server/daemon/jobs/job_run.h"

#include "base/clock.h"
#include "base/no_room.h"
#include "base/stoppable.h"
#include "proto/verdicts.h"
#include "server/daemon/jobs/size_caps.h"
#include "server/daemon/log/log.h"

namespace assay::daemon {
namespace {

bool IsCallersFault(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
         IsTooLarge(status);
}

// One run of one batch.
class Turn final : public ResultSink {
 public:
  Turn(JobRun& job, const Scheduler& workers, GpuSet named_gpus, std::optional<int> gpu)
      : job_(job), workers_(workers), gpus_(gpu ? named_gpus.set(*gpu) : named_gpus), gpu_(gpu) {}

  bool Wants(int64_t case_index) const override { return job_.Wants(case_index); }
  void Emit(v1::CaseResult result) override { job_.Emit(std::move(result)); }
  bool ShouldYield() override {
    yielded_ = yielded_ || workers_.KeepsOthersWaiting(&job_, gpus_);
    return yielded_;
  }
  void SetMeasuring(bool measuring) override { job_.SetMeasuring(measuring); }
  std::optional<int> gpu() const override { return gpu_; }

  bool yielded() const { return yielded_; }

 private:
  JobRun& job_;
  const Scheduler& workers_;
  const GpuSet gpus_;
  const std::optional<int> gpu_;
  bool yielded_ = false;
};

}  // namespace

JobRun::JobRun(JobServices services, v1::Job job, std::unique_ptr<JobFiles> files)
    : services_(std::move(services)),
      record_(std::make_shared<JobRecord>(std::move(job))),
      planned_before_(record_->Look().job.case_count() > 0),
      files_(std::move(files)),
      stop_when_closing_(services_.closing, [this] { stop_.request_stop(); }) {}

Seconds JobRun::QueueWait() const {
  const std::lock_guard lock(mutex_);
  return queued_at_ ? Clock::now() - *queued_at_ : Clock::duration::zero();
}

void JobRun::AddLongCases(v1::Job& job) const {
  constexpr Seconds kLong{1};
  std::vector<Activity::View> views;
  {
    const std::lock_guard lock(mutex_);
    for (const Activity* activity : activities_) views.push_back(activity->Look());
  }
  std::ranges::sort(views, std::greater(), &Activity::View::elapsed);
  for (const Activity::View& view : views) {
    if (view.subject.empty() || view.elapsed < kLong) continue;
    v1::LongCase& running = *job.add_long_cases();
    running.set_name(view.subject);
    running.set_seconds(view.elapsed.count());
    running.set_step(view.step);
    if (view.fraction) running.set_step_fraction(*view.fraction);
  }
}

absl::Status JobRun::Plan(v1::JobSpec spec) {
  spec_ = std::move(spec);
  ASSAY_ASSIGN_OR_RETURN(workload_, services_.executor.Plan(record_->owner(), spec_, *files_));
  return absl::OkStatus();
}

void JobRun::Start() {
  if (!workload_->IsSlowToPrepare()) return Prepare();
  const std::shared_ptr<Task> preparation = services_.preparers.Post(
      record_->owner(), [self = shared_from_this()] { self->Prepare(); },
      [self = shared_from_this()] { self->PostChore(&JobRun::Prepare); });
  {
    const std::lock_guard lock(mutex_);
    preparation_ = preparation;
  }
  if (halt_cause_ != v1::SKIP_CAUSE_UNSPECIFIED) services_.preparers.Withdraw(preparation.get());
}

void JobRun::Resume() {
  resumed_ = true;
  record_->Change([](v1::Job& job) { job.set_state(v1::JOB_STATE_PREPARING); });
  PostChore(&JobRun::Reload);
}

void JobRun::PostChore(void (JobRun::*chore)()) {
  services_.clerks.Post(record_->owner(), [self = shared_from_this(), chore] { (*self.*chore)(); });
}

void JobRun::Reload() {
  absl::StatusOr<v1::JobSpec> spec = services_.store.GetSpec(record_->id());
  if (!spec.ok()) return Fail(spec.status());
  // Planning verifies the job's uploads, which may be large.
  const absl::Status planned =
      RunStoppably(services_.closing, [&] { return Plan(*std::move(spec)); });
  if (services_.closing.stop_requested()) return;
  if (!planned.ok()) return Fail(planned);
  if (spec_.options().fail_fast()) {
    const v1::Counts counts = record_->Look().job.counts();
    if (counts.failed() + counts.flaky() > 0) Halt(v1::SKIP_CAUSE_FAIL_FAST);
  }
  Start();
}

void JobRun::Prepare() {
  const auto halted = [&] { return halt_cause_ != v1::SKIP_CAUSE_UNSPECIFIED; };
  Preparation preparation = {.stop = stop_.get_token()};
  absl::Status status =
      halted() ? Cancelled("halted")
               : RunStoppably(preparation.stop, [&] { return workload_->Prepare(preparation); });
  if (!status.ok() && halted()) {
    // The cases are needed only to mark them as skipped, which is not worth running a program for.
    if (!planned_before_ && workload_->RunsCodeToList()) return End(v1::JOB_STATE_CANCELLED, "");
    preparation = {.list_only = true, .stop = services_.closing};
    status = workload_->Prepare(preparation);
  }
  if (services_.closing.stop_requested()) return;
  if (!status.ok()) return Fail(status);

  cases_left_ = workload_->case_count();
  has_verdict_.resize(cases_left_);
  if (resumed_) {
    const absl::Status restored = RestoreResults(record_->Look().job);
    if (!restored.ok()) return Fail(restored);
    preparation.notes.insert(preparation.notes.begin(),
                             "the job was resumed after the daemon stopped");
  }
  record_->Change([&](v1::Job& job) {
    job.set_state(v1::JOB_STATE_QUEUED);
    job.set_case_count(workload_->case_count());
    job.set_kernels_compiled(preparation.kernels_compiled);
    job.set_kernels_cached(preparation.kernels_cached);
    job.mutable_environment()->MergeFrom(preparation.environment);
    job.clear_notes();
    AddCapped(preparation.notes, *job.mutable_notes());
  });
  Enqueue();
}

// Another version of assay may plan other cases. Going on would then double or drop verdicts.
absl::Status JobRun::RestoreResults(const v1::Job& job) {
  const int64_t stored = Total(job.counts());
  absl::Status changed = Internal("its cases are no longer those that it began with");
  if (stored > 0 && job.case_count() != workload_->case_count()) return changed;
  v1::CaseResult result;
  for (int64_t position = 0; position < stored;) {
    ASSAY_ASSIGN_OR_RETURN(const auto page,
                           services_.store.ReadResults(job.id(), position, stored));
    for (const std::string& serialized : page) {
      if (!result.ParseFromString(serialized) || !Wants(result.index())) {
        return DataLoss("its stored results are damaged");
      }
      if (workload_->Describe(result.index()).name() != result.name()) return changed;
      has_verdict_[result.index()] = true;
      --cases_left_;
      for (const v1::Dump& dump : result.dumps()) files_->Path(dump.digest()).IgnoreError();
    }
    position += std::ssize(page);
  }
  return absl::OkStatus();
}

void JobRun::Enqueue() {
  // A workload that was only listed cannot run.
  if (halt_cause_ != v1::SKIP_CAUSE_UNSPECIFIED) return Finish();
  {
    const std::lock_guard lock(mutex_);
    queued_at_ = Clock::now();
  }
  services_.workers.Add(record_->owner(), shared_from_this());
  if (halt_cause_ != v1::SKIP_CAUSE_UNSPECIFIED) services_.workers.Withdraw(this);
}

void JobRun::Halt(v1::SkipCause cause) {
  v1::SkipCause none = v1::SKIP_CAUSE_UNSPECIFIED;
  if (!halt_cause_.compare_exchange_strong(none, cause)) return;
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Task> preparation = preparation_.lock();
  lock.unlock();
  services_.preparers.Withdraw(preparation.get());
  services_.workers.Withdraw(this);
}

std::optional<Batch> JobRun::NextBatch() {
  while (next_batch_ < workload_->batch_count() && !stop_.stop_requested()) {
    const Batch batch = workload_->batch(next_batch_++);
    if (!resumed_ || WantsAny(batch)) return batch;
  }
  return std::nullopt;
}

bool JobRun::RunBatch(const Batch& batch, std::optional<int> gpu) {
  if (stop_.stop_requested()) return true;
  std::unique_lock lock(mutex_);
  paused_batches_.erase(batch.index);
  if (const auto queued_at = std::exchange(queued_at_, std::nullopt)) {
    services_.metrics.JobStarted(Clock::now() - *queued_at);
    record_->Change([](v1::Job& job) {
      job.set_state(v1::JOB_STATE_RUNNING);
      if (!job.has_start_time()) *job.mutable_start_time() = TimestampNow();
    });
  }
  const Activity activity;
  activities_.push_back(&activity);
  lock.unlock();
  Turn turn(*this, services_.workers, batch.gpu.named, gpu);
  workload_->Run(batch.index, turn, stop_.get_token());
  const bool paused = turn.yielded() && WantsAny(batch);
  lock.lock();
  std::erase(activities_, &activity);
  if (paused) paused_batches_.insert(batch.index);
  return !paused;
}

bool JobRun::WantsAny(const Batch& batch) const {
  for (int64_t i = 0; i < batch.case_count; ++i) {
    if (Wants(batch.first_case + i)) return true;
  }
  return false;
}

bool JobRun::Wants(int64_t case_index) const {
  const std::lock_guard lock(mutex_);
  return case_index >= 0 && case_index < std::ssize(has_verdict_) && !has_verdict_[case_index];
}

void JobRun::Emit(v1::CaseResult result) {
  const int64_t index = result.index();
  {
    const std::lock_guard lock(mutex_);
    if (index < 0 || index >= std::ssize(has_verdict_) || has_verdict_[index]) {
      return LogError("dropped a surplus result",
                      {{"job", record_->id()}, {"case", result.name()}});
    }
    has_verdict_[index] = true;
    --cases_left_;
  }
  if (result.verdict() == v1::VERDICT_ERROR) {
    LogWarning("a case ended in error",
               {{"job", record_->id()}, {"case", result.name()}, {"reason", result.reason()}});
  }
  services_.metrics.CaseEnded(result);
  services_.journal.Schedule(record_, record_->Append(result, services_.closing));
  if (CountsAsFailed(result.verdict()) && spec_.options().fail_fast()) {
    Halt(v1::SKIP_CAUSE_FAIL_FAST);
  }
}

void JobRun::Finish() {
  std::unique_lock lock(mutex_);
  queued_at_.reset();
  const bool complete = cases_left_ == 0;
  lock.unlock();
  if (complete) return Conclude();
  PostChore(&JobRun::SettleTheRest);
}

void JobRun::SettleTheRest() {
  const v1::SkipCause cause = halt_cause_;
  // Batches stay paused only if the job was stopped. They run nothing more now, but may emit
  // failures that they held back.
  for (const int64_t index : paused_batches_) workload_->Run(index, *this, stop_.get_token());
  for (int64_t index = 0; index < workload_->case_count(); ++index) {
    if (services_.closing.stop_requested()) return;
    if (!Wants(index)) continue;
    v1::CaseResult result = workload_->Describe(index);
    result.set_index(index);
    if (cause == v1::SKIP_CAUSE_CANCELLED) {
      MarkSkipped(result, cause, "the job was cancelled");
    } else if (cause == v1::SKIP_CAUSE_FAIL_FAST) {
      MarkSkipped(result, cause, "an earlier case failed, under --fail-fast");
    } else {
      result.set_verdict(v1::VERDICT_ERROR);
      result.set_reason("the daemon ran this case and got no result");
    }
    Emit(std::move(result));
  }
  Conclude();
}

void JobRun::Conclude() {
  const bool cancelled = halt_cause_ == v1::SKIP_CAUSE_CANCELLED;
  End(cancelled ? v1::JOB_STATE_CANCELLED : v1::JOB_STATE_FINISHED, "");
}

void JobRun::Fail(const absl::Status& status) {
  if (planned_before_) {
    return End(v1::JOB_STATE_ABORTED,
               "the job cannot be resumed, so submit it again: " + Message(status));
  }
  End(IsCallersFault(status) ? v1::JOB_STATE_REJECTED : v1::JOB_STATE_ABORTED, Message(status));
}

void JobRun::End(v1::JobState state, std::string_view message) {
  record_->End(state, message);
  services_.journal.Schedule(record_, JobRecord::Urgency::kNow);
  // The workload is destroyed here, not on the journal's thread, because it may have runners to
  // stop.
  workload_.reset();
  spec_.Clear();
}

}  // namespace assay::daemon
