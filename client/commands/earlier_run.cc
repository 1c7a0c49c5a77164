#include "client/commands/earlier_run.h"

#include <filesystem>

#include "client/commands/hosts.h"
#include "client/report/json.h"
#include "client/report/terminal.h"
#include "proto/verdicts.h"

namespace assay::client {

absl::StatusOr<v1::Report> ReportOrJob(const std::string& word, const ServerFlags& flags) {
  std::error_code ignored;
  if (std::filesystem::exists(word, ignored) || word.find_first_of("./") != std::string::npos) {
    using Result = v1::CaseResult;
    return ReadReport(word, {Result::kNameFieldNumber, Result::kServerFieldNumber,
                             Result::kVerdictFieldNumber, Result::kSkipCauseFieldNumber,
                             Result::kReasonFieldNumber, Result::kOutputHashFieldNumber});
  }
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(word));
  if (!IsFinal(found.job.state())) PrintNotice(fmt::format("job {} has not ended", found.job.id()));
  v1::Report report;
  *report.add_jobs() = found.job;
  ASSAY_RETURN_IF_ERROR(found.host->ResultsSoFar(found.job, [&](const Results& results) {
    for (const v1::CaseResult& result : results) {
      v1::CaseResult& kept = *report.add_results();
      kept.set_name(result.name());
      kept.set_verdict(result.verdict());
      kept.set_skip_cause(result.skip_cause());
      kept.set_reason(result.reason());
      kept.set_output_hash(result.output_hash());
    }
  }));
  return report;
}

KnownFailures::KnownFailures(const v1::Report& earlier) {
  for (const v1::CaseResult& result : earlier.results()) {
    if (FailedOrWasGivenUp(result)) failed_.insert(result.name());
  }
  for (const v1::CaseResult& result : earlier.results()) {
    if (result.verdict() == v1::VERDICT_PASSED && failed_.contains(result.name()))
      passed_on_.emplace(result.name(), result.server());
  }
}

bool KnownFailures::Has(const std::string& name, const std::string& server) const {
  return failed_.contains(name) && !passed_on_.contains({name, server});
}

int StatusGivenKnownFailures(const v1::Report& earlier, const v1::Report& later, bool allow_empty) {
  const KnownFailures known(earlier);
  RunResults run;
  run.allow_empty = allow_empty;
  for (const v1::CaseResult& result : later.results()) {
    run.Count(result,
              CountsAsFailed(result.verdict()) && known.Has(result.name(), result.server()));
  }
  for (const v1::Job& job : later.jobs()) {
    run.cancelled |= job.state() == v1::JOB_STATE_CANCELLED;
    run.AddProblem(IsFinal(job.state()) ? ProblemOf(job, "its host")
                                        : Unavailable("it has not ended"));
  }
  return ExitStatus(run);
}

}  // namespace assay::client
