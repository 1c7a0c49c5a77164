// The commands that look at jobs, or stop one.
#include <absl/time/time.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "base/text.h"
#include "client/commands/commands.h"
#include "client/commands/hosts.h"
#include "client/report/console.h"
#include "client/report/diff.h"
#include "client/report/environment.h"
#include "client/report/explain.h"
#include "client/report/format.h"
#include "client/report/json.h"
#include "client/report/terminal.h"
#include "proto/names.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

std::string TimeText(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(time.seconds()),
                          absl::LocalTimeZone());
}

std::string StateText(const v1::Job& job) {
  const std::string state(Name(job.state()));
  return job.queue_position() > 0 ? fmt::format("{} ({})", state, job.queue_position()) : state;
}

std::string SuitesText(const v1::Job& job) {
  return fmt::to_string(fmt::join(job.suite_names(), ", "));
}

std::string JobText(const v1::Job& job) {
  std::vector<std::pair<std::string, std::string>> rows = {
      {"job", job.id()},
      {"state", StateText(job)},
      {"owner", job.owner()},
      {"suites", SuitesText(job)},
      {"seed", std::to_string(job.seed())},
      {"cases", Grouped(job.case_count())},
      {"created", TimeText(job.create_time())},
      {"ended", job.has_end_time() ? TimeText(job.end_time()) : ""}};
  for (const v1::LongCase& running : job.long_cases())
    rows.emplace_back("running", LongCaseText(running));
  std::ranges::move(EnvironmentRows(job.environment()), std::back_inserter(rows));
  Table table;
  for (const auto& [label, value] : rows) {
    if (!value.empty()) table.Add({label, value});
  }
  return table.Text() + "\n" + Prefixed("", Printable(job.message()));
}

absl::Status ForEachResult(const Hosts::FoundJob& found,
                           absl::FunctionRef<void(v1::CaseResult&)> use) {
  return found.host->ResultsSoFar(found.job, [&](Results& results) {
    for (v1::CaseResult& result : results) use(result);
  });
}

absl::StatusOr<int> ShowCase(const Hosts::FoundJob& found, const std::string& name) {
  constexpr size_t kMostHints = 10;
  std::optional<v1::CaseResult> exact;
  Words hints;
  ASSAY_RETURN_IF_ERROR(ForEachResult(found, [&](v1::CaseResult& result) {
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

absl::StatusOr<v1::Report> ReportOrJob(const std::string& word, const ServerFlags& flags) {
  std::error_code ignored;
  if (std::filesystem::exists(word, ignored) || word.find_first_of("./") != std::string::npos) {
    using Result = v1::CaseResult;
    return ReadReport(word, {Result::kNameFieldNumber, Result::kVerdictFieldNumber,
                             Result::kReasonFieldNumber, Result::kOutputHashFieldNumber});
  }
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(word));
  if (!IsFinal(found.job.state())) PrintNotice(fmt::format("job {} has not ended", word));
  v1::Report report;
  *report.add_jobs() = found.job;
  ASSAY_RETURN_IF_ERROR(ForEachResult(found, [&](const v1::CaseResult& result) {
    v1::CaseResult& kept = *report.add_results();
    kept.set_name(result.name());
    kept.set_verdict(result.verdict());
    kept.set_reason(result.reason());
    kept.set_output_hash(result.output_hash());
  }));
  return report;
}

}  // namespace

absl::StatusOr<int> CancelCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first));
  if (IsFinal(found.job.state())) {
    PrintNotice(fmt::format("job {} has already ended: {}", flags.first, Name(found.job.state())));
    return kExitPassed;
  }
  ASSAY_RETURN_IF_ERROR(found.host->Cancel(found.job.id()).status());
  Print(Printable(fmt::format("cancelled job {}\n", found.job.id())));
  return kExitPassed;
}

absl::StatusOr<int> JobsCommand(const Flags& flags) {
  if (flags.limit < 1) return InvalidArgument("--limit: {} is below 1", flags.limit);
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  return hosts.PrintEach([&](Connection& host) -> absl::StatusOr<std::string> {
    ASSAY_ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, host.ListJobs(flags.limit));
    Table table("<<<<>>>>>");
    table.Add({"job", "state", "owner", "created", "cases", "passed", "failed", "skipped", "errors",
               "suites"});
    for (const v1::Job& job : jobs) {
      const v1::Counts& counts = job.counts();
      table.Add({job.id(), StateText(job), job.owner(), TimeText(job.create_time()),
                 Grouped(job.case_count()), Grouped(counts.passed()),
                 Grouped(counts.failed() + counts.flaky()), Grouped(counts.skipped()),
                 Grouped(counts.errors()), OneLine(SuitesText(job), 40)});
    }
    return table.Text();
  });
}

absl::StatusOr<int> ShowCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first));
  if (!flags.second.empty()) return ShowCase(found, flags.second);
  Print(JobText(found.job));
  Digest digest;
  RunResults run;
  run.jobs = {found.job};
  ASSAY_RETURN_IF_ERROR(ForEachResult(found, [&](const v1::CaseResult& result) {
    digest.Add(result);
    Tally(result, run.counts);
    if (flags.reports.verbose) Print(CaseLine(result));
  }));
  Print(DigestText(digest, run, flags.reports.verbose) + "\n" + SummaryLine(run.counts) + "\n");
  return kExitPassed;
}

absl::StatusOr<int> DiffCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(const v1::Report a, ReportOrJob(flags.first, flags.server));
  ASSAY_ASSIGN_OR_RETURN(const v1::Report b, ReportOrJob(flags.second, flags.server));
  Print(Printable(fmt::format("A is {}\nB is {}\n\n", flags.first, flags.second)) +
        DiffText(a, b, flags.reports.verbose));
  return kExitPassed;
}

}  // namespace assay::client
