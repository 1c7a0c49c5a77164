#include "client/commands/reporter.h"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "base/text.h"
#include "client/report/console.h"
#include "client/report/html_file.h"
#include "client/report/json.h"
#include "client/report/junit.h"
#include "client/report/metrics_file.h"
#include "client/report/summary.h"
#include "client/report/terminal.h"
#include "client/run/dump.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

absl::Status MakeDumpFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return SystemError(path, error.value());
  return access(path.c_str(), W_OK) == 0 ? absl::OkStatus() : SystemError(path);
}

absl::StatusOr<Baseline> LoadBaseline(const BenchFlags& flags) {
  const absl::StatusOr<double> most = ParsePercentage(flags.max_slowdown);
  if (!most.ok()) return WithContext(most.status(), "--max-slowdown");
  using Result = v1::CaseResult;
  const ResultFields needed = {Result::kNameFieldNumber, Result::kServerFieldNumber,
                               Result::kBenchmarkFieldNumber};
  ASSAY_ASSIGN_OR_RETURN(const v1::Report report, ReadReport(flags.baseline, needed));
  Baseline baseline(report, *most);
  if (baseline.empty()) {
    return InvalidArgument("{} has no timings: make it with `assay bench --json`", flags.baseline);
  }
  return baseline;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reporter>> Reporter::Open(const Flags& flags, Hosts& hosts) {
  std::unique_ptr<Reporter> reporter(new Reporter(flags, hosts));
  if (!flags.bench.baseline.empty()) {
    ASSAY_ASSIGN_OR_RETURN(reporter->baseline_, LoadBaseline(flags.bench));
    reporter->timings_ = BenchTable(&*reporter->baseline_);
  }
  ASSAY_RETURN_IF_ERROR(reporter->ReadMinPassed());
  ASSAY_ASSIGN_OR_RETURN(reporter->precedents_, Precedents::Open(flags, hosts));
  ASSAY_RETURN_IF_ERROR(AsUsageError(WithContext(reporter->OpenReports(), "cannot write")));
  return reporter;
}

absl::Status Reporter::ReadMinPassed() {
  const std::string& text = flags_.reports.min_passed;
  if (text.empty() || (absl::SimpleAtoi(text, &least_passed_) && least_passed_ > 0))
    return absl::OkStatus();
  least_passed_ = 1;
  least_share_passed_ = ParsePercentage(text).value_or(-1);
  if (least_share_passed_ >= 0 && least_share_passed_ <= 1) return absl::OkStatus();
  return InvalidArgument("--min-passed: '{}' is neither a count above 0 nor a share up to 100%",
                         text);
}

absl::Status Reporter::OpenReports() {
  const ReportFlags& paths = flags_.reports;
  if (!paths.dump.empty()) ASSAY_RETURN_IF_ERROR(MakeDumpFolder(paths.dump));
  std::set<std::string> seen;
  for (const std::string& path : paths.Files()) {
    ASSAY_RETURN_IF_ERROR(CheckWritable(path));
    std::error_code ignored;
    const auto real =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    if (!seen.insert(real.empty() ? path : real.string()).second)
      return InvalidArgument("{} is named for two reports", path);
  }
  if (!paths.json.empty()) reports_.push_back(JsonReport(paths.json));
  if (!paths.junit.empty()) reports_.push_back(JUnitReport(paths.junit, flags_.server.each_host));
  if (!paths.html.empty()) reports_.push_back(std::make_unique<HtmlFile>(paths.html, digest_));
  if (!paths.summary.empty()) reports_.push_back(SummaryReport(paths.summary, digest_));
  if (!paths.metrics_file.empty()) reports_.push_back(MetricsReport(paths.metrics_file));
  return absl::OkStatus();
}

Observer Reporter::observer() {
  return {.compare = std::bind_front(&Precedents::Mark, precedents_.get()),
          .prepare = std::bind_front(&Reporter::Prepare, this),
          .on_result = std::bind_front(&Reporter::Add, this),
          .on_tick = ShowProgress,
          .on_notice = PrintNotice};
}

absl::Status Reporter::Prepare(Connection& host, v1::CaseResult& result) {
  // The flags go in front, since a program's own arguments may end the command.
  constexpr std::string_view kStart = "assay run";
  if (result.replay().starts_with(kStart)) {
    // `run` would pass a case that fails only while timed, or only in the other kernel.
    const std::string start = flags_.bench.enabled ? "assay bench" : "assay run";
    const char* project = flags_.no_config              ? " --no-config"
                          : flags_.project_has_defaults ? " --no-defaults"
                                                        : "";
    result.mutable_replay()->replace(0, kStart.size(), start + project + hosts_.FlagsFor(host));
    for (const std::string& file : flags_.bench.against) {
      *result.mutable_replay() += " --against " + ShellQuote(file);
    }
  }
  if (baseline_) baseline_->Judge(result);
  if (flags_.reports.dump.empty() || result.dumps().empty()) return absl::OkStatus();
  ASSAY_RETURN_IF_ERROR(SaveDumps(host, result, flags_.reports.dump));
  ++dumped_;
  return absl::OkStatus();
}

void Reporter::Add(const v1::CaseResult& result) {
  constexpr int kMostAnnounced = 20;
  const bool new_failure = digest_.Add(result);
  if (flags_.reports.verbose || (new_failure && announced_ < kMostAnnounced)) {
    ++announced_;
    Print(CaseLine(result));
  }
  const v1::SkipCause cause = result.skip_cause();
  wanted_ +=
      cause != v1::SKIP_CAUSE_REQUESTED && cause != v1::SKIP_CAUSE_OPTIONAL_DEVICE_MISSING ? 1 : 0;
  timings_.Add(result);
  timed_against_ += result.benchmark().has_against() ? 1 : 0;
  for (const auto& report : reports_) report->Add(result);
}

std::string Reporter::ExtrasText(const RunResults& run) const {
  std::string text = timings_.empty() ? "" : "\n" + timings_.Text();
  if (dumped_ > 0) {
    text += Printable(fmt::format("\nThe tensors of {} are in {}\n", Counted(dumped_, "case"),
                                  flags_.reports.dump));
  } else if (!flags_.reports.dump.empty() && ExitStatus(run) == kExitPassed) {
    text += "\nNo tensors were saved; --dump-all also saves those of cases that pass.\n";
  }
  return text;
}

// A comparison that was asked for and never made must not look green.
void Reporter::CheckComparisons(RunResults& run) const {
  if (ExitStatus(run) != kExitPassed || Total(run.counts) == 0) return;
  if (!flags_.bench.against.empty() && timed_against_ == 0) {
    run.AddProblem(InvalidArgument(
        "--against: that kernel was timed on no case. It is for another device, or covers none"));
  }
  if (!baseline_) return;
  if (timings_.compared() == 0) {
    run.AddProblem(InvalidArgument("{} timed none of these cases", flags_.bench.baseline));
  } else if (const int64_t left = run.counts.passed() - timings_.compared(); left > 0) {
    PrintNotice(fmt::format("{} passed without being compared with {}", Counted(left, "case"),
                            flags_.bench.baseline));
  }
}

int Reporter::Finish(RunResults run) {
  // The share is a binary fraction, so 7% of 100 comes out a little above 7.
  const double by_share = std::ceil(least_share_passed_ * static_cast<double>(wanted_) - 1e-6);
  if (!flags_.reports.min_passed.empty())
    run.least_passed = std::max(least_passed_, static_cast<int64_t>(by_share));
  run.allow_empty = flags_.reports.allow_empty;
  run.skipped_on_gpu = digest_.WhySkippedOnGpu();
  CheckComparisons(run);
  for (const auto& report : reports_) {
    const absl::Status written = report->Finish(run);
    if (!written.ok()) run.AddProblem(DataLoss("a report is not whole: {}", Message(written)));
  }
  const bool started = Total(run.counts) > 0 || run.problems.empty();
  if (started) {
    Print((announced_ > 0 ? "\n" : "") + DigestText(digest_, run, flags_.reports.verbose) +
          ExtrasText(run));
  }
  for (const absl::Status& problem : run.problems) {
    PrintNotice(Message(problem) + (absl::IsUnavailable(problem) ? "\n" + hosts_.Log() : ""));
  }
  if (started) Print(ClosingText(run, !hosts_.is_private()));
  EndProgress();
  return ExitStatus(run);
}

}  // namespace assay::client
