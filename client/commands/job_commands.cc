// The commands that look at a job, stop it or delete it.
#include <fmt/ranges.h>

#include "base/text.h"
#include "client/commands/commands.h"
#include "client/commands/hosts.h"
#include "client/commands/precedents.h"
#include "client/report/console.h"
#include "client/report/diff.h"
#include "client/report/explain.h"
#include "client/report/job_text.h"
#include "client/report/terminal.h"
#include "proto/names.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

absl::Status ForEachResult(const Hosts::FoundJob& found, Precedents& precedents,
                           absl::FunctionRef<void(v1::CaseResult&)> use) {
  return found.host->ResultsSoFar(found.job, [&](Results& results) {
    precedents.Mark(*found.host, found.job, results);
    for (v1::CaseResult& result : results) use(result);
  });
}

absl::StatusOr<int> ShowCase(const Hosts::FoundJob& found, Precedents& precedents,
                             const std::string& name) {
  constexpr size_t kMostHints = 10;
  std::optional<v1::CaseResult> exact;
  Words hints;
  ASSAY_RETURN_IF_ERROR(ForEachResult(found, precedents, [&](v1::CaseResult& result) {
    if (hints.size() < kMostHints && result.name().find(name) != std::string::npos) {
      hints.push_back(result.name());
    }
    if (result.name() == name) exact = std::move(result);
  }));
  if (!exact) {
    return InvalidArgument("job {} has no result named '{}'{}{}", found.job.id(), name,
                           hints.empty() ? "" : "; these names hold that text:\n  ",
                           fmt::join(hints, "\n  "));
  }
  Print(Explain(*exact, /*whole=*/true));
  return kExitPassed;
}

}  // namespace

absl::StatusOr<int> CancelCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first));
  if (IsFinal(found.job.state())) {
    PrintNotice(
        fmt::format("job {} has already ended: {}", found.job.id(), Name(found.job.state())));
    return kExitPassed;
  }
  ASSAY_RETURN_IF_ERROR(found.host->Cancel(found.job.id()).status());
  Print(Printable(fmt::format("cancelled job {}\n", found.job.id())));
  return kExitPassed;
}

absl::StatusOr<int> DeleteCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first));
  const absl::Status deleted = found.host->Delete(found.job.id());
  if (absl::IsFailedPrecondition(deleted)) return AsUsageError(deleted);
  // A retry finds the job gone.
  if (!absl::IsNotFound(deleted)) ASSAY_RETURN_IF_ERROR(deleted);
  Print(Printable(fmt::format("deleted job {}\n", found.job.id())));
  return kExitPassed;
}

absl::StatusOr<int> ShowCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first));
  ASSAY_ASSIGN_OR_RETURN(const auto precedents, Precedents::Open(flags, hosts));
  if (!flags.second.empty()) return ShowCase(found, *precedents, flags.second);
  Print(JobText(found.job));
  Digest digest;
  RunResults run;
  run.jobs = {found.job};
  ASSAY_RETURN_IF_ERROR(ForEachResult(found, *precedents, [&](const v1::CaseResult& result) {
    digest.Add(result);
    Tally(result, run.counts);
    if (flags.reports.verbose) Print(CaseLine(result));
  }));
  Print(DigestText(digest, run, flags.reports.verbose) + "\n" + SummaryLine(run.counts) + "\n");
  return kExitPassed;
}

absl::StatusOr<int> DiffCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(const v1::Report a, ReportOrJob(flags.first, flags.server));
  ASSAY_ASSIGN_OR_RETURN(const v1::Report b,
                         ReportOrJob(flags.second, flags.server, /*with_causes=*/flags.exit_code));
  Print(Printable(fmt::format("A is {}\nB is {}\n\n", flags.first, flags.second)) +
        DiffText(a, b, flags.reports.verbose));
  return flags.exit_code ? StatusGivenKnownFailures(a, b, flags.reports.allow_empty) : kExitPassed;
}

}  // namespace assay::client
