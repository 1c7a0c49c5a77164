// The commands that start or follow a job.
#include "base/text.h"
#include "client/commands/commands.h"
#include "client/commands/empty_run.h"
#include "client/commands/job_labels.h"
#include "client/commands/reporter.h"
#include "client/commands/spec.h"
#include "client/report/terminal.h"
#include "client/run/explore.h"
#include "client/run/file_times.h"
#include "client/run/interrupts.h"
#include "client/suite/spellings.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

// A host that cannot be asked is no error yet: the upload will meet that.
absl::Status CheckFileFits(Hosts& hosts, int64_t bytes) {
  absl::Status fits;
  const auto ask = [&](Connection& connection) -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const v1::Host host, connection.GetHost());
    for (const char* name : {"max_file_bytes", "max_file_bytes_per_owner"}) {
      const auto limit = host.limits().find(name);
      if (limit == host.limits().end() || bytes <= limit->second) continue;
      fits.Update(ResourceExhausted("a file of {} is past {}, which is {}", BytesText(bytes), name,
                                    BytesText(limit->second)));
    }
    return absl::OkStatus();
  };
  hosts.WithAny(ask).IgnoreError();
  return fits;
}

absl::StatusOr<int> ListCaseNames(const Dispatch& dispatch, Hosts& hosts, bool allow_empty) {
  int64_t count = 0;
  const auto list = [&](Connection& host) {
    ASSAY_RETURN_IF_ERROR(host.Upload(dispatch.uploads));
    ASSAY_RETURN_IF_ERROR(host.ListCases(dispatch.spec, [&](const std::string& name) {
      ++count;
      Print(Printable(name) + "\n");
    }));
    if (count == 0) {
      const std::string why = WhyNoCases(dispatch.spec, host);
      PrintNotice("no case matches" + (why.empty() ? "" : ": " + why));
    }
    return absl::OkStatus();
  };
  ASSAY_RETURN_IF_ERROR(hosts.WithAny(list));

  return count > 0 || allow_empty ? kExitPassed : kExitNothingRan;
}

absl::StatusOr<int> RunAndReport(const Dispatch& dispatch, const Flags& flags, Hosts& hosts) {
  std::optional<Seconds> explore;
  if (!flags.cases.explore.empty()) {
    const auto time = ParseDuration(flags.cases.explore);
    if (!time.ok()) return WithContext(time.status(), "--explore");
    explore = Seconds(static_cast<double>(time->seconds()) + time->nanos() * 1e-9);
  }
  ASSAY_ASSIGN_OR_RETURN(const auto reporter, Reporter::Open(flags, hosts));
  const GracefulInterrupt interrupt;
  RunResults run = RunOnHosts(dispatch, reporter->observer(), interrupt.token());
  if (explore) Explore(dispatch, *explore, reporter->observer(), interrupt.token(), run);
  if (Total(run.counts) == 0 && ExitStatus(run) == kExitNothingRan) {
    run.why_no_cases = WhyNoCases(dispatch.spec, *dispatch.hosts.front());
  }
  return reporter->Finish(std::move(run));
}

// Cases that ended in error have no verdict on the kernel yet, so they run again too.
absl::Status KeepOnlyFailures(const Hosts::FoundJob& found, v1::RunOptions& options) {
  if (!IsFinal(found.job.state())) {
    return InvalidArgument("job {} has not ended: wait for it or cancel it", found.job.id());
  }
  options.clear_only_cases();
  options.clear_except_cases();
  return found.host->Watch(found.job.id(), [&](Results& results, const v1::Job*) {
    for (const v1::CaseResult& result : results) {
      if (CountsAsFailed(result.verdict()) || result.verdict() == v1::VERDICT_ERROR) {
        options.add_only_cases(result.name());
        // A poisoned test would pass without the tests that poisoned it.
        options.mutable_only_cases()->MergeFrom(result.poisoned_by());
      }
    }
  });
}

}  // namespace

absl::StatusOr<int> RunCommand(const Flags& flags) {
  // An error here is held back, so that a bad suite is reported before a missing daemon.
  absl::StatusOr<Hosts> hosts = Hosts::NamedOrPrivate(flags.server);
  Dispatch dispatch{.hosts = {}, .each_host = flags.server.each_host};
  if (hosts.ok()) dispatch.uploads.check_size = std::bind_front(CheckFileFits, std::ref(*hosts));
  ASSAY_ASSIGN_OR_RETURN(dispatch.spec, MakeSpec(flags, dispatch.uploads));
  ASSAY_RETURN_IF_ERROR(hosts.status());
  ASSAY_RETURN_IF_ERROR(hosts->CheckMaySend(dispatch.uploads));
  if (flags.target.builtin)
    ASSAY_RETURN_IF_ERROR(AddBuiltinSuite(flags.cases, *hosts, dispatch.spec));
  if (flags.list) return ListCaseNames(dispatch, *hosts, flags.reports.allow_empty);
  // A private daemon keeps no job, so git need not be asked.
  ASSAY_ASSIGN_OR_RETURN(*dispatch.spec.mutable_labels(), hosts->is_private()
                                                              ? WithLabelFlags(flags.labels)
                                                              : LabelsOfNewJob(flags));
  ASSAY_ASSIGN_OR_RETURN(dispatch.hosts, hosts->Connect());
  if (dispatch.hosts.size() > 1 && !dispatch.each_host) AddFileTimes(dispatch.hosts, dispatch.spec);
  return RunAndReport(dispatch, flags, *hosts);
}

absl::StatusOr<int> SubmitCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  Uploads uploads = {.paths = {}, .check_size = std::bind_front(CheckFileFits, std::ref(hosts))};
  ASSAY_ASSIGN_OR_RETURN(v1::JobSpec spec, MakeSpec(flags, uploads));
  ASSAY_RETURN_IF_ERROR(hosts.CheckMaySend(uploads));
  if (flags.target.builtin) ASSAY_RETURN_IF_ERROR(AddBuiltinSuite(flags.cases, hosts, spec));
  ASSAY_ASSIGN_OR_RETURN(*spec.mutable_labels(), LabelsOfNewJob(flags));
  const auto submit = [&](Connection& host) -> absl::Status {
    ASSAY_RETURN_IF_ERROR(host.Upload(uploads));
    ASSAY_ASSIGN_OR_RETURN(const v1::Job job, host.Submit(spec));
    Print(Printable(job.id()) + "\n");
    return absl::OkStatus();
  };
  ASSAY_RETURN_IF_ERROR(hosts.WithAny(submit));
  return kExitPassed;
}

absl::StatusOr<int> WaitCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  ASSAY_ASSIGN_OR_RETURN(const auto reporter, Reporter::Open(flags, hosts));
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first));
  return reporter->Finish(FollowJob(*found.host, found.job, reporter->observer()));
}

absl::StatusOr<int> RerunCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::Named(flags.server));
  v1::JobSpec spec;
  ASSAY_ASSIGN_OR_RETURN(const Hosts::FoundJob found, hosts.FindJob(flags.first, &spec));
  (*spec.mutable_labels())[kRerunLabel] = found.job.id();
  ASSAY_ASSIGN_OR_RETURN(*spec.mutable_labels(), WithLabelFlags(flags.labels, spec.labels()));
  v1::RunOptions& options = *spec.mutable_options();
  options.set_dumps(DumpsWanted(flags.reports));
  if (flags.failed) {
    ASSAY_RETURN_IF_ERROR(KeepOnlyFailures(found, options));
    if (options.only_cases().empty()) {
      PrintNotice(fmt::format("no case of job {} failed", found.job.id()));
      Print(SummaryLine({}) + "\n");
      return flags.reports.allow_empty ? kExitPassed : kExitNothingRan;
    }
  }
  // The job's files are on its own host.
  return RunAndReport({.hosts = {found.host}, .spec = std::move(spec)}, flags, hosts);
}

}  // namespace assay::client
