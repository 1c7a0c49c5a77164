#include "client/report/summary.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "proto/verdicts.h"
#include "report/format.h"
#include "report/precedent.h"

namespace assay::client {
namespace {

// With these, a summary fits in one of GitHub's comments, which take 65,536 characters.
constexpr size_t kMostCauses = 10;
constexpr size_t kMostJobsNamed = 8;
constexpr size_t kMostSpanBytes = 300;
constexpr size_t kMostReplayBytes = 1000;

// All of a user's text goes through this. In a code span it can be no markup, link or mention.
std::string CodeSpan(std::string_view text, size_t most = kMostSpanBytes) {
  const std::string line = absl::StrReplaceAll(OneLine(text, most), {{"\t", " "}});
  std::string fence = "`";
  while (line.find(fence) != std::string::npos) fence += '`';
  const bool needs_spaces = line.empty() || fence.size() > 1;
  return fmt::format("{0}{1}{2}{1}{0}", fence, needs_spaces ? " " : "", line);
}

std::string_view TitleOf(const RunResults& run) {
  switch (ExitStatus(run)) {
    case kExitPassed:
      return run.known_failures > 0  ? "only known failures"
             : Total(run.counts) > 0 ? "passed"
                                     : "no cases";
    case kExitFailed:
      return "failed";
    case kExitUsage:
      return "rejected";
    case kExitNothingRan:
      return "too little ran";
    case kExitCancelled:
      return "cancelled";
    default:
      return "incomplete";
  }
}

std::string CauseMarkdown(const TestDigest& test, const FailureGroup& group) {
  const v1::CaseResult& example = group.example;
  std::string text = fmt::format("- {}\n", CodeSpan(Headline(test, group)));
  const auto add = [&](std::string_view label, const std::string& value,
                       size_t most = kMostSpanBytes) {
    if (!value.empty()) text += fmt::format("  - {}: {}\n", label, CodeSpan(value, most));
  };
  add("Case", CaseLabel(example));
  add("Reason", example.reason());
  if (example.known_failure()) return text;
  add("In common", group.traits.Contrast(test.passed));
  add("History", PrecedentText(example));
  // Half a command would run something else.
  if (example.replay().size() <= kMostReplayBytes &&
      example.replay().find('\n') == std::string::npos)
    add("Replay", example.replay(), kMostReplayBytes);
  return text;
}

std::string ProblemsMarkdown(const Digest& digest, const RunResults& run) {
  std::string text;
  for (const absl::Status& problem : run.problems) {
    text += fmt::format("- {}\n", CodeSpan(absl::StrReplaceAll(Message(problem), {{"\n", " "}})));
  }
  if (const int64_t missing = run.counts.required_device_missing(); missing > 0) {
    text += fmt::format("- {} did not run, because a required device is missing.\n",
                        Counted(missing, "case"));
  }
  if (!run.skipped_on_gpu.empty()) text += fmt::format("- {}\n", CodeSpan(run.skipped_on_gpu[0]));
  const std::vector<Digest::Failure> failures = digest.Failures();
  for (const auto& [test, group] :
       std::span(failures).first(std::min(failures.size(), kMostCauses)))
    text += CauseMarkdown(*test, *group);
  if (failures.size() > kMostCauses)
    text += fmt::format("- And {}.\n", Counted(std::ssize(failures) - kMostCauses, "more cause"));
  return text.empty() ? text : text + "\n";
}

std::string JobsMarkdown(const RunResults& run) {
  std::string text;
  for (const v1::Job& job : std::span(run.jobs).first(std::min(run.jobs.size(), kMostJobsNamed))) {
    const v1::Environment& host = job.environment();
    const std::string revision = RevisionText(job.labels());
    text += fmt::format("Job {} on {}{}{}, seed {}.\n", CodeSpan(job.id()), CodeSpan(host.host()),
                        host.gpus().empty() ? "" : " with " + CodeSpan(host.gpus(0).name()),
                        revision.empty() ? "" : ", for " + CodeSpan(revision), job.seed());
  }
  return text;
}

class SummaryWriter final : public Report {
 public:
  SummaryWriter(std::string path, const Digest& digest) : path_(std::move(path)), digest_(digest) {}

  void Add(const v1::CaseResult& /*result*/) override {}

  absl::Status Finish(const RunResults& run) override {
    std::string totals =
        fmt::format("**{}** in {}.", SummaryLine(run.counts), SecondsText(run.seconds));
    if (run.known_failures > 0) totals += " " + KnownFailuresText(run);
    return WriteFile(
        path_, fmt::format("<!-- assay summary -->\n### assay: {}\n\n{}\n\n{}{}", TitleOf(run),
                           totals, ProblemsMarkdown(digest_, run), JobsMarkdown(run)));
  }

 private:
  const std::string path_;
  const Digest& digest_;
};

}  // namespace

std::unique_ptr<Report> SummaryReport(std::string path, const Digest& digest) {
  return std::make_unique<SummaryWriter>(std::move(path), digest);
}

}  // namespace assay::client
