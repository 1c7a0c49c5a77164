// Whether a failure is new, or the main branch has it too.
#ifndef ASSAY_REPORT_PRECEDENT_H_
#define ASSAY_REPORT_PRECEDENT_H_

#include <absl/functional/function_ref.h>

#include <span>
#include <string>

#include "assay/v1/history.pb.h"
#include "proto/labels.h"

namespace assay {

using Failures = std::span<v1::CaseResult* const>;
using AskForLatestRuns =
    absl::FunctionRef<absl::StatusOr<v1::GetLatestRunsResponse>(const v1::GetLatestRunsRequest&)>;

// For each failure, its latest run in the jobs with `labels` that had ended when `job` was made and
// that share its owner, repository and matrix.
absl::StatusOr<v1::GetLatestRunsResponse> RunsBefore(const v1::Job& job, const Labels& labels,
                                                     Failures failures, AskForLatestRuns ask);

// Sets each one's `on_main`, if a job of the main branch is known.
absl::Status CompareWithMain(const v1::Job& job, Failures failures, AskForLatestRuns ask);

// Whether the case failed, or was given up, both now and in an earlier run.
bool Repeats(const v1::CaseResult& result, v1::Verdict earlier, v1::SkipCause earlier_cause);
bool IsAlreadyOnMain(const v1::CaseResult& result);

// Such as "new" or "already on main, known"; empty if nothing is known.
std::string PrecedentTag(const v1::CaseResult& result);
// A sentence about `on_main`; empty if that is not set.
std::string PrecedentText(const v1::CaseResult& result);

// Such as "main at 1a2b3c4d"; empty for a job with neither a branch nor a commit.
std::string RevisionText(const Labels& labels);

}  // namespace assay

#endif  // ASSAY_REPORT_PRECEDENT_H_
