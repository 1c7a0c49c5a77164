#include "report/precedent.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "proto/check_id.h"
#include "proto/verdicts.h"
#include "report/format.h"

namespace assay {
namespace {

// Then a broken commit would turn green by being run again.
bool WouldMeetItself(const v1::Job& job, const Labels& labels) {
  return !job.labels().contains(kDirtyLabel) && !labels.contains(kCommitLabel) &&
         std::ranges::all_of(labels, [&](const auto& label) {
           return LabelOf(job.labels(), label.first) == label.second;
         });
}

}  // namespace

bool Repeats(const v1::CaseResult& result, v1::Verdict earlier, v1::SkipCause earlier_cause) {
  if (WasGivenUp(result.skip_cause())) return WasGivenUp(earlier_cause);
  if (!CountsAsFailed(result.verdict())) return false;
  // Which cases crash before the rest are given up can differ from one run to the next.
  const std::string& check = FailedCheck(result).name();
  const bool crashed_or_hung = check == Name(CheckId::kCrash) || check == Name(CheckId::kTimeout);
  return CountsAsFailed(earlier) || (crashed_or_hung && WasGivenUp(earlier_cause));
}

bool IsAlreadyOnMain(const v1::CaseResult& result) {
  return Repeats(result, result.on_main().verdict(), result.on_main().skip_cause());
}

absl::StatusOr<v1::GetLatestRunsResponse> RunsBefore(const v1::Job& job, const Labels& labels,
                                                     Failures failures, AskForLatestRuns ask) {
  v1::GetLatestRunsRequest request;
  request.set_owner(job.owner());
  *request.mutable_end_time() = job.create_time();
  *request.mutable_labels() = labels;
  for (const char* key : {kRepositoryLabel, kMatrixLabel}) {
    if (const auto own = job.labels().find(key); own != job.labels().end())
      request.mutable_labels()->insert(*own);
  }
  if (WouldMeetItself(job, labels)) request.set_except_commit(LabelOf(job.labels(), kCommitLabel));
  v1::GetLatestRunsResponse all;
  while (!failures.empty()) {
    constexpr size_t kMostNamesAsked = 1000;
    const Failures some = failures.first(std::min(failures.size(), kMostNamesAsked));
    request.clear_names();
    for (const v1::CaseResult* failure : some) request.add_names(failure->name());
    ASSAY_ASSIGN_OR_RETURN(const v1::GetLatestRunsResponse answer, ask(request));
    if (answer.runs_size() != request.names_size()) return Internal("the history lacks an answer");
    all.MergeFrom(answer);
    failures = failures.subspan(some.size());
  }
  return all;
}

absl::Status CompareWithMain(const v1::Job& job, Failures failures, AskForLatestRuns ask) {
  for (const std::string& branch : MainBranchNames(LabelOf(job.labels(), kMainBranchLabel))) {
    Labels labels;
    labels[kBranchLabel] = branch;
    ASSAY_ASSIGN_OR_RETURN(const auto answer, RunsBefore(job, labels, failures, ask));
    if (answer.job_count() == 0) continue;
    for (int i = 0; i < answer.runs_size(); ++i) *failures[i]->mutable_on_main() = answer.runs(i);
    break;
  }
  return absl::OkStatus();
}

std::string PrecedentTag(const v1::CaseResult& result) {
  std::string tag;
  if (result.has_on_main()) tag = IsAlreadyOnMain(result) ? "already on main" : "new";
  if (result.known_failure()) tag += tag.empty() ? "known" : ", known";
  return tag;
}

std::string PrecedentText(const v1::CaseResult& result) {
  if (!result.has_on_main()) return "";
  const v1::CaseRun& run = result.on_main();
  if (run.job_id().empty()) return "new: the main branch has not run this case";
  const char* start = CountsAsFailed(run.verdict())  ? "already fails"
                      : IsAlreadyOnMain(result)      ? "its test already crashes or hangs"
                      : WasGivenUp(run.skip_cause()) ? "new: crashes or hangs kept it from running"
                                                     : "new: it passed";
  return fmt::format("{} on {}, in job {}", start, RevisionText(run.labels()), run.job_id());
}

std::string RevisionText(const Labels& labels) {
  const std::string branch = LabelOf(labels, kBranchLabel);
  std::string commit = LabelOf(labels, kCommitLabel);
  if (commit.size() >= 40 && std::ranges::all_of(commit, absl::ascii_isxdigit)) commit.resize(10);
  const std::string text = branch + (branch.empty() || commit.empty() ? "" : " at ") + commit;
  return !text.empty() && labels.contains(kDirtyLabel) ? text + " with changes" : text;
}

}  // namespace assay
