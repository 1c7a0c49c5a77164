#include "client/commands/precedents.h"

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
  const std::string& word = flags.reports.known_failures;
  if (word.empty()) return precedents;
  std::error_code ignored;
  absl::Status status;
  if (word.find('=') != std::string::npos && !std::filesystem::exists(word, ignored)) {
    status = word.find('=') + 1 == word.size() ? InvalidArgument("'{}' has no value", word)
                                               : SetLabel(word, precedents->known_labels_);
  } else {
    const absl::StatusOr<v1::Report> earlier = ReportOrJob(word, flags.server);
    status = earlier.status();
    if (earlier.ok()) precedents->known_.emplace(*earlier);
  }
  ASSAY_RETURN_IF_ERROR(WithContext(status, "--known-failures"));
  return precedents;
}

void Precedents::Mark(Connection& host, const v1::Job& job, Results& results) {
  std::vector<v1::CaseResult*> failures;
  for (v1::CaseResult& result : results) {
    if (CountsAsFailed(result.verdict())) failures.push_back(&result);
  }
  if (failures.empty()) return;
  // The verdicts stand without it, and an older daemon has no history.
  CompareWithMain(job, failures, [&](const auto& request) {
    return Ask(host, request);
  }).IgnoreError();
  if (known_) {
    for (v1::CaseResult* failure : failures)
      failure->set_known_failure(known_->Has(failure->name(), host.address()));
  } else if (!known_labels_.empty()) {
    MarkKnown(host, job, failures);
  }
}

void Precedents::MarkKnown(Connection& host, const v1::Job& job, Failures failures) {
  const auto runs = RunsBefore(job, known_labels_, failures,
                               [&](const auto& request) { return Ask(host, request); });
  if (!runs.ok()) return SayOnce("--known-failures: " + Message(runs.status()));
  if (runs->job_count() == 0) {
    const auto& [key, value] = *known_labels_.begin();
    SayOnce(fmt::format("--known-failures: no earlier job of yours counts for {}={}", key, value));
  }
  for (int i = 0; i < runs->runs_size(); ++i)
    failures[i]->set_known_failure(FailedOrWasGivenUp(runs->runs(i)));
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
