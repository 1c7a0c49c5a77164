#include "client/commands/earlier_run.h"

#include <filesystem>

#include "client/commands/hosts.h"
#include "client/report/json.h"
#include "client/report/terminal.h"
#include "proto/verdicts.h"
#include "report/format.h"
#include "report/precedent.h"

namespace assay::client {

absl::StatusOr<v1::Report> ReportOrJob(const std::string& word, const ServerFlags& flags,
                                       bool with_causes) {
  std::error_code ignored;
  if (std::filesystem::exists(word, ignored) || word.find_first_of("./") != std::string::npos) {
    using Result = v1::CaseResult;
    ResultFields fields = {Result::kNameFieldNumber,    Result::kServerFieldNumber,
                           Result::kVerdictFieldNumber, Result::kSkipCauseFieldNumber,
                           Result::kReasonFieldNumber,  Result::kOutputHashFieldNumber};
    if (with_causes)
      fields.insert(
          {Result::kSuiteFieldNumber, Result::kTestFieldNumber, Result::kChecksFieldNumber});
    return ReadReport(word, fields);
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
      if (!with_causes || result.verdict() == v1::VERDICT_PASSED) continue;
      kept.set_suite(result.suite());
      kept.set_test(result.test());
      kept.add_checks()->set_name(FailedCheck(result).name());
    }
  }));
  return report;
}

KnownFailures::KnownFailures(const v1::Report& earlier) {
  for (const v1::CaseResult& result : earlier.results()) {
    const std::pair outcome(result.verdict(), result.skip_cause());
    if (CountsAsFailed(result.verdict())) troubled_[result.name()] = outcome;
    if (WasGivenUp(result.skip_cause())) troubled_.emplace(result.name(), outcome);
  }
  for (const v1::CaseResult& result : earlier.results()) {
    if (result.verdict() == v1::VERDICT_PASSED && troubled_.contains(result.name()))
      passed_on_.emplace(result.name(), result.server());
  }
}

bool KnownFailures::Has(const v1::CaseResult& result, const std::string& server) const {
  const auto found = troubled_.find(result.name());
  return found != troubled_.end() && Repeats(result, found->second.first, found->second.second) &&
         !passed_on_.contains({result.name(), server});
}

int StatusGivenKnownFailures(const v1::Report& earlier, const v1::Report& later, bool allow_empty) {
  const KnownFailures known(earlier);
  RunResults run;
  run.allow_empty = allow_empty;
  for (const v1::CaseResult& result : later.results())
    run.Count(result, known.Has(result, result.server()));
  for (const v1::Job& job : later.jobs()) {
    run.cancelled |= job.state() == v1::JOB_STATE_CANCELLED;
    run.AddProblem(IsFinal(job.state()) ? ProblemOf(job, "its host")
                                        : Unavailable("it has not ended"));
  }
  return ExitStatus(run);
}

}  // namespace assay::client
