#include "server/daemon/web/job_reports.h"

#include <algorithm>

#include "base/clock.h"
#include "proto/verdicts.h"
#include "report/html.h"
#include "report/precedent.h"

namespace assay::daemon {

struct JobReports::Draft {
  std::mutex mutex;
  Digest digest;
  PageData data{digest};
  v1::Counts counts;
};

std::shared_ptr<JobReports::Draft> JobReports::DraftOf(const std::string& id) {
  constexpr size_t kMostKept = 16;
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(drafts_, [&](const auto& kept) { return kept.first == id; });
  if (found != drafts_.end()) {
    drafts_.splice(drafts_.begin(), drafts_, found);
  } else {
    drafts_.emplace_front(id, std::make_shared<Draft>());
    if (drafts_.size() > kMostKept) drafts_.pop_back();
  }
  return drafts_.front().second;
}

absl::Status JobReports::ReadMore(const v1::Job& job, Draft& draft) {
  ASSAY_ASSIGN_OR_RETURN(const auto page,
                         store_.ReadResults(job.id(), Total(draft.counts), Total(job.counts())));
  std::vector<v1::CaseResult> results(page.size());
  std::vector<v1::CaseResult*> failures;
  for (size_t i = 0; i < page.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(ParseStored(page[i], results[i]));
    if (CountsAsFailed(results[i].verdict())) failures.push_back(&results[i]);
  }
  ASSAY_RETURN_IF_ERROR(
      CompareWithMain(job, failures, [&](const v1::GetLatestRunsRequest& request) {
        return history_.Latest(job.owner(), request);
      }));
  for (const v1::CaseResult& result : results) {
    draft.digest.Add(result);
    draft.data.Add(result);
    Tally(result, draft.counts);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> JobReports::Json(const v1::Job& job) {
  const Clock::time_point deadline = DeadlineIn(Seconds(1));
  const std::shared_ptr<Draft> draft = DraftOf(job.id());
  const std::lock_guard lock(draft->mutex);
  const auto is_behind = [&] { return Total(draft->counts) < Total(job.counts()); };
  while (is_behind() && Clock::now() < deadline) ASSAY_RETURN_IF_ERROR(ReadMore(job, *draft));

  RunResults run;
  run.jobs = {job};
  run.counts = draft->counts;
  run.cancelled = job.state() == v1::JOB_STATE_CANCELLED;
  run.seconds = SecondsOf(job);
  run.skipped_on_gpu = draft->digest.WhySkippedOnGpu();
  run.AddProblem(ProblemOf(job, "the daemon"));
  return fmt::format(R"({{"ended":{},"behind":{},"report":{}}})", IsFinal(job.state()), is_behind(),
                     draft->data.Json(run));
}

}  // namespace assay::daemon
