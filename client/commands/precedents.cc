#include "client/commands/precedents.h"

#include <absl/strings/str_join.h>

#include <filesystem>

#include "client/report/terminal.h"
#include "proto/verdicts.h"

namespace assay::client {

absl::StatusOr<std::unique_ptr<Precedents>> Precedents::Open(const Flags& flags, Hosts& hosts) {
  std::unique_ptr<Precedents> precedents(new Precedents);
  precedents->each_host_ = flags.server.each_host;
  if (!hosts.is_private()) {
    ASSAY_ASSIGN_OR_RETURN(precedents->hosts_, hosts.Connect());
  }
  ASSAY_RETURN_IF_ERROR(WithContext(precedents->ReadKnown(flags), "--known-failures"));
  return precedents;
}

absl::Status Precedents::ReadKnown(const Flags& flags) {
  v1::Report earlier;
  bool has_runs = false;
  for (const std::string& word : flags.reports.known_failures) {
    std::error_code ignored;
    if (word.find('=') != std::string::npos && !std::filesystem::exists(word, ignored)) {
      if (word.find('=') + 1 == word.size()) return InvalidArgument("'{}' has no value", word);
      ASSAY_RETURN_IF_ERROR(SetLabel(word, known_labels_));
    } else if (!word.empty()) {
      ASSAY_ASSIGN_OR_RETURN(const v1::Report more, ReportOrJob(word, flags.server));
      earlier.MergeFrom(more);
      has_runs = true;
    }
  }
  if (has_runs && !known_labels_.empty())
    return InvalidArgument("give either labels, or jobs and reports");
  if (has_runs) known_.emplace(earlier);
  return absl::OkStatus();
}

void Precedents::Mark(Connection& host, const v1::Job& job, Results& results) {
  std::vector<v1::CaseResult*> failures;
  for (v1::CaseResult& result : results) {
    if (CountsAsFailed(result.verdict())) failures.push_back(&result);
  }
  if (!failures.empty()) {
    // The verdicts stand without it, and an older daemon has no history.
    CompareWithMain(job, failures, [&](const auto& request) {
      return Ask(host, request);
    }).IgnoreError();
  }
  for (v1::CaseResult& result : results) {
    if (WasGivenUp(result.skip_cause())) failures.push_back(&result);
  }
  if (known_) {
    for (v1::CaseResult* failure : failures)
      failure->set_known_failure(known_->Has(*failure, host.address()));
  } else if (!known_labels_.empty() && !failures.empty()) {
    MarkKnown(host, job, failures);
  }
}

void Precedents::MarkKnown(Connection& host, const v1::Job& job, Failures failures) {
  const auto runs = RunsBefore(job, known_labels_, failures,
                               [&](const auto& request) { return Ask(host, request); });
  if (!runs.ok()) return SayOnce("--known-failures: " + Message(runs.status()));
  if (runs->job_count() == 0) {
    SayOnce("--known-failures: no earlier job of yours counts for " +
            absl::StrJoin(known_labels_, " and ", absl::PairFormatter("=")));
  }
  for (int i = 0; i < runs->runs_size(); ++i) {
    const v1::CaseRun& run = runs->runs(i);
    failures[i]->set_known_failure(Repeats(*failures[i], run.verdict(), run.skip_cause()));
  }
}

absl::StatusOr<v1::GetLatestRunsResponse> Precedents::Ask(Connection& own,
                                                          const v1::GetLatestRunsRequest& request) {
  v1::GetLatestRunsResponse newest;
  for (int i = 0; i < request.names_size(); ++i) newest.add_runs();
  for (Connection* host : hosts_) {
    if (each_host_ && host != &own) continue;
    std::unique_lock lock(mutex_);
    if (silent_.contains(host)) continue;
    lock.unlock();
    const absl::StatusOr<v1::GetLatestRunsResponse> answer = host->GetLatestRuns(request);
    if (!answer.ok()) {
      if (host == &own) return answer.status();
      lock.lock();
      silent_.insert(host);
      continue;
    }
    newest.set_job_count(newest.job_count() + answer->job_count());
    for (int i = 0; i < std::min(answer->runs_size(), newest.runs_size()); ++i) {
      if (IsOlder(newest.runs(i), answer->runs(i))) *newest.mutable_runs(i) = answer->runs(i);
    }
  }
  return newest;
}

void Precedents::SayOnce(const std::string& notice) {
  const std::lock_guard lock(mutex_);
  if (said_.insert(notice).second) PrintNotice(notice);
}

}  // namespace assay::client
