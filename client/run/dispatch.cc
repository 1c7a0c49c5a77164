#include "client/run/dispatch.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "proto/verdicts.h"

namespace assay::client {
namespace {

// One host's part of a run.
struct Share {
  Connection* host;
  v1::Job job = {};
  int64_t received = 0;
  // The names of the cases that have a verdict, kept only if another host could take over.
  std::vector<std::string> finished = {};
  bool lost = false;
};

class Dispatcher {
 public:
  Dispatcher(const Dispatch& dispatch, const Observer& observer)
      : dispatch_(dispatch),
        observer_(observer),
        movable_(dispatch.hosts.size() > 1 && !dispatch.each_host) {}

  // Runs `work` on a thread of its own, while this one keeps the display alive.
  RunResults Supervise(const std::function<void()>& work) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    const std::future<void> done = std::async(std::launch::async, work);
    while (done.wait_for(100ms) != std::future_status::ready) {
      const std::lock_guard lock(mutex_);
      observer_.on_tick(CurrentProgress());
    }
    run_.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
    for (const Share& share : shares_) {
      if (!share.job.id().empty()) run_.jobs.push_back(share.job);
      run_.cancelled |= share.job.state() == v1::JOB_STATE_CANCELLED;
    }
    return run_;
  }

  void Spread(const std::vector<Connection*>& hosts, const v1::RunOptions& options) {
    std::vector<std::jthread> followers;
    for (int part = 0; part < std::ssize(hosts); ++part) {
      v1::RunOptions own = options;
      if (movable_) {
        *own.mutable_shard() = SplitShard(options.shard(), part, std::ssize(hosts));
        *own.add_host_shares() = SplitShard({}, part, std::ssize(hosts));
      }
      followers.emplace_back([this, &share = AddShare(*hosts[part]), own = std::move(own)] {
        Conclude(share, SubmitAndWatch(share, own), own);
      });
    }
  }

  void Follow(const v1::Job& job) {
    Share& share = AddShare(*dispatch_.hosts.front());
    Update(share, job);
    Conclude(share, Watch(share), {});
  }

  void Stop() { stop_.request_stop(); }

 private:
  Share& AddShare(Connection& host) {
    const std::lock_guard lock(mutex_);
    return shares_.emplace_back(Share{&host});
  }

  void Update(Share& share, const v1::Job& job) {
    const std::lock_guard lock(mutex_);
    share.job = job;
    if (dispatch_.hosts.size() > 1) share.job.set_server(share.host->address());
  }

  absl::Status SubmitAndWatch(Share& share, const v1::RunOptions& options) {
    ASSAY_RETURN_IF_ERROR(share.host->Upload(dispatch_.uploads, stop_.get_token()));
    v1::JobSpec spec = dispatch_.spec;
    *spec.mutable_options() = options;
    ASSAY_ASSIGN_OR_RETURN(const v1::Job job, share.host->Submit(spec));
    Update(share, job);
    // If this fails the host is lost, and the watch says so.
    const std::stop_callback cancel(stop_.get_token(),
                                    [&] { share.host->Cancel(job.id()).IgnoreError(); });
    return Watch(share);
  }

  absl::Status Watch(Share& share) {
    const std::string id = share.job.id();
    ASSAY_RETURN_IF_ERROR(share.host->Watch(id, [&](Results& results, const v1::Job* job) {
      if (job != nullptr) Update(share, *job);
      observer_.compare(*share.host, share.job, results);
      bool failed = false;
      for (v1::CaseResult& result : results) {
        Deliver(share, result);
        failed |= CountsAsFailed(result.verdict());
      }
      if (failed && movable_ && dispatch_.spec.options().fail_fast()) Stop();
    }));
    return ProblemOf(share.job, share.host->address());
  }

  void Deliver(Share& share, v1::CaseResult& result) {
    if (dispatch_.hosts.size() > 1) result.set_server(share.host->address());
    const absl::Status prepared = observer_.prepare(*share.host, result);
    if (movable_) share.finished.push_back(result.name());
    const std::lock_guard lock(mutex_);
    run_.AddProblem(prepared);
    ++share.received;
    run_.Count(result, result.known_failure());
    observer_.on_result(result);
  }

  void Conclude(Share& share, const absl::Status& status, v1::RunOptions options) {
    if (status.ok() || absl::IsCancelled(status)) return;
    // NOT_FOUND is a daemon that came back without its state.
    const bool host_fault =
        absl::IsUnavailable(status) || absl::IsNotFound(status) || absl::IsAborted(status);
    const std::vector<Connection*> others = movable_ && host_fault && !stop_.stop_requested()
                                                ? Retire(share, status)
                                                : std::vector<Connection*>();
    if (!others.empty()) {
      for (std::string& name : share.finished) options.add_except_cases(std::move(name));
      Spread(others, options);
      return;
    }
    if (movable_) Stop();
    const std::lock_guard lock(mutex_);
    run_.AddProblem(dispatch_.each_host && !host_fault ? WithContext(status, share.host->address())
                                                       : status);
  }

  // Returns the hosts that are left.
  std::vector<Connection*> Retire(Share& share, const absl::Status& why) {
    const std::lock_guard lock(mutex_);
    share.lost = true;
    retired_.insert(share.host);
    std::vector<Connection*> others = dispatch_.hosts;
    std::erase_if(others, [&](Connection* host) { return retired_.contains(host); });
    if (!others.empty()) {
      observer_.on_notice(Message(why) + "; its unfinished cases move to the other hosts");
    }
    return others;
  }

  Progress CurrentProgress() const {
    Progress progress;
    progress.cancelling = stop_.stop_requested();
    for (const Share& share : shares_) {
      progress.done += share.received;
      progress.total += share.lost ? share.received : share.job.case_count();
      if (!share.lost && !share.job.long_cases().empty())
        progress.longest_case = share.job.long_cases(0);
      if (share.lost || share.job.state() < progress.state) continue;
      progress.state = std::min(share.job.state(), v1::JOB_STATE_RUNNING);
      progress.queue_position = share.job.queue_position();
    }
    progress.failed = run_.counts.failed() + run_.counts.flaky();
    return progress;
  }

  const Dispatch& dispatch_;
  const Observer& observer_;
  const bool movable_;
  std::stop_source stop_;

  std::mutex mutex_;
  std::list<Share> shares_;
  std::set<Connection*> retired_;
  RunResults run_;
};

}  // namespace

v1::Shard SplitShard(const v1::Shard& whole, int part, int parts) {
  const int count = std::max(whole.count(), 1);
  v1::Shard shard;
  shard.set_index(std::max(whole.index(), 1) + count * part);
  shard.set_count(count * parts);
  return shard;
}

RunResults RunOnHosts(const Dispatch& dispatch, const Observer& observer,
                      const std::stop_token& stop) {
  Dispatcher dispatcher(dispatch, observer);
  const std::stop_callback forward(stop, [&] { dispatcher.Stop(); });
  RunResults run =
      dispatcher.Supervise([&] { dispatcher.Spread(dispatch.hosts, dispatch.spec.options()); });
  run.cancelled |= stop.stop_requested();
  return run;
}

RunResults FollowJob(Connection& host, const v1::Job& job, const Observer& observer) {
  const Dispatch dispatch{.hosts = {&host}};
  Dispatcher dispatcher(dispatch, observer);
  RunResults run = dispatcher.Supervise([&] { dispatcher.Follow(job); });
  // The job may have run long before anybody waited for it.
  if (run.jobs.front().has_end_time()) run.seconds = SecondsOf(run.jobs.front());
  return run;
}

}  // namespace assay::client
