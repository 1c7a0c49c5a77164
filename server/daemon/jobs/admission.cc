// The part of JobManager that takes in specs.
#include <future>
#include <random>

#include "base/no_room.h"
#include "base/sha256.h"
#include "base/stoppable.h"
#include "base/text.h"
#include "proto/canonical.h"
#include "server/daemon/jobs/job_manager.h"
#include "server/daemon/jobs/size_caps.h"
#include "server/daemon/log/log.h"

namespace assay::daemon {
namespace {

absl::Status DrainingError() { return Unavailable("the daemon is draining, and takes no new job"); }

v1::Job NewJob(const std::string& owner, const v1::JobSpec& spec, v1::Environment environment) {
  std::random_device random;
  v1::Job job;
  job.set_id(fmt::format("{:08x}{:08x}", random(), random()));
  job.set_owner(owner);
  job.set_state(v1::JOB_STATE_PREPARING);
  std::vector<std::string> names;
  for (const v1::Suite& suite : spec.suites()) names.push_back(suite.name());
  AddCapped(names, *job.mutable_suite_names());
  job.set_seed(spec.options().seed());
  *job.mutable_labels() = spec.labels();
  job.mutable_counts();
  *job.mutable_environment() = std::move(environment);
  *job.mutable_create_time() = TimestampNow();
  return job;
}

// Shared with the thread that lists, which may outlast the call.
struct Listing {
  Listing(FileStore& store, const std::string& owner, v1::JobSpec listed)
      : files(store, owner), spec(std::move(listed)) {}

  JobFiles files;
  const v1::JobSpec spec;
  std::unique_ptr<Workload> workload;
  std::stop_source stop;
  absl::Status prepared;
  std::promise<void> done;
};

}  // namespace

absl::Status JobManager::CheckSize(const v1::JobSpec& spec) const {
  const auto bytes = static_cast<int64_t>(spec.ByteSizeLong());
  if (bytes <= options_.max_request_bytes) return absl::OkStatus();
  return ResourceExhausted("a spec of {} is past max_request_bytes, which is {}", BytesText(bytes),
                           BytesText(options_.max_request_bytes));
}

absl::Status JobManager::Admit(const std::shared_ptr<JobRun>& run) {
  const std::string& owner = run->record()->owner();
  const std::lock_guard lock(mutex_);
  if (draining_) return DrainingError();
  const auto theirs = [&](const auto& entry) { return entry.second->record()->owner() == owner; };
  if (std::ranges::count_if(live_, theirs) >= options_.max_jobs_per_owner) {
    return NoRoom("'{}' has reached max_jobs_per_owner, which is {}: wait for one to end", owner,
                  options_.max_jobs_per_owner);
  }
  live_.emplace(run->record()->id(), run);
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> JobManager::Submit(const Caller& caller, v1::JobSpec spec,
                                           const std::string& request_id) {
  Submission submission = {request_id, "", SerializeCanonically(spec), {}};
  submission.spec_digest = Sha256().Update(submission.serialized_spec).Finish();
  // A retry gets its job back even if a new one would be refused.
  ASSAY_ASSIGN_OR_RETURN(auto repeat, parts_.store.FindRepeat(caller.owner, submission));
  if (repeat) return Get(caller, *repeat);

  if (draining_) return DrainingError();
  const int64_t bytes = std::ssize(submission.serialized_spec);
  if (bytes > options_.max_request_bytes) ASSAY_RETURN_IF_ERROR(CheckSize(spec));
  ASSAY_RETURN_IF_ERROR(parts_.state.CheckRoom(bytes));

  const v1::Job job = NewJob(caller.owner, spec, parts_.executor.DescribeHost().environment());
  const auto run = std::make_shared<JobRun>(Services(), job,
                                            std::make_unique<JobFiles>(parts_.files, caller.owner));
  const absl::Status planned =
      RunStoppably(closing_.get_token(), [&] { return run->Plan(std::move(spec)); });
  ASSAY_RETURN_IF_ERROR(absl::IsCancelled(planned) ? DrainingError() : planned);
  submission.files = run->FileDigests();
  ASSAY_RETURN_IF_ERROR(Admit(run));
  if (absl::Status stored = parts_.store.Insert(job, submission); !stored.ok()) {
    {
      const std::lock_guard lock(mutex_);
      live_.erase(job.id());
    }
    if (!absl::IsAlreadyExists(stored)) return stored;
    // A retry that overlapped this call got there first.
    ASSAY_ASSIGN_OR_RETURN(repeat, parts_.store.FindRepeat(caller.owner, submission));
    return repeat ? Get(caller, *repeat) : stored;
  }
  LogInfo("job submitted", {{"job", job.id()}, {"owner", caller.owner}});
  run->Start();
  return Summary(*run);
}

absl::Status JobManager::ListCases(const Caller& caller, const v1::JobSpec& spec,
                                   absl::FunctionRef<bool()> is_gone,
                                   absl::FunctionRef<bool(std::string name)> take) {
  if (draining_) return DrainingError();
  ASSAY_RETURN_IF_ERROR(CheckSize(spec));
  const auto listing = std::make_shared<Listing>(parts_.files, caller.owner, spec);
  const absl::Status planned = RunStoppably(closing_.get_token(), [&] {
    ASSAY_ASSIGN_OR_RETURN(listing->workload,
                           parts_.executor.Plan(caller.owner, listing->spec, listing->files));
    return absl::OkStatus();
  });
  ASSAY_RETURN_IF_ERROR(absl::IsCancelled(planned) ? DrainingError() : planned);

  const std::future<void> done = listing->done.get_future();
  const auto task = listers_.Post(caller.owner, [listing] {
    Preparation preparation = {.list_only = true, .stop = listing->stop.get_token()};
    listing->prepared = listing->workload->Prepare(preparation);
    listing->done.set_value();
  });
  while (done.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (!is_gone() && !closing_.stop_requested()) continue;
    listing->stop.request_stop();
    listers_.Withdraw(task.get());
    return DrainingError();
  }
  ASSAY_RETURN_IF_ERROR(listing->prepared);
  const Workload& workload = *listing->workload;
  for (int64_t index = 0; index < workload.case_count(); ++index) {
    if (!take(std::move(*workload.Describe(index).mutable_name()))) {
      return Cancelled("the caller has gone");
    }
  }
  return absl::OkStatus();
}

}  // namespace assay::daemon
