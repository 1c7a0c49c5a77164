#include "server/daemon/jobs/watch.h"

#include "proto/verdicts.h"

namespace assay::daemon {
namespace {

// The watch polls, because nothing announces a change of place in the queue, a long case's
// progress, or that a watcher has gone.
constexpr std::chrono::milliseconds kWatchPollTime{250};

}  // namespace

absl::Status StreamResults(const JobRecord& record, JobStore& store, int64_t position,
                           absl::FunctionRef<void(v1::Job&)> add_live_fields, Watcher& watcher) {
  JobRecord::View view = record.Look();
  if (position > Total(view.job.counts())) {
    return OutOfRange("position: {} is past the {} results so far", position,
                      Total(view.job.counts()));
  }
  std::tuple<v1::JobState, int, int64_t> last_sent = {};
  while (!watcher.IsGone()) {
    v1::Job& job = view.job;
    const int64_t available = Total(job.counts());
    WatchEvent event;
    if (position < available) {
      ASSAY_ASSIGN_OR_RETURN(event.results, store.ReadResults(job.id(), position, available));
      position += std::ssize(event.results);
    }
    event.next_position = position;

    const bool caught_up = position == available;
    if (IsFinal(job.state()) && !caught_up) {
      job.set_state(v1::JOB_STATE_RUNNING);
      job.clear_end_time();
    }
    const bool ended = IsFinal(job.state());
    add_live_fields(job);
    const int64_t long_seconds =
        job.long_cases().empty() ? 0 : static_cast<int64_t>(job.long_cases(0).seconds());
    const std::tuple current = {job.state(), job.queue_position(), long_seconds};
    if (std::exchange(last_sent, current) != current) event.job = std::move(job);

    if ((event.job || !event.results.empty()) && !watcher.Send(std::move(event))) break;
    if (ended) return absl::OkStatus();
    if (caught_up) ASSAY_RETURN_IF_ERROR(view.trouble);
    view = caught_up ? record.Await(view.version, kWatchPollTime) : record.Look();
  }
  return Cancelled("the watcher has gone");
}

}  // namespace assay::daemon
