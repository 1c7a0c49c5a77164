#include "client/report/console.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <set>
#include <span>

#include "base/text.h"
#include "client/report/explain.h"
#include "client/report/terminal.h"
#include "proto/names.h"
#include "proto/verdicts.h"
#include "report/format.h"

namespace assay::client {
namespace {

constexpr size_t kMostTestRows = 60;
constexpr int kMostExplained = 10;
constexpr int kMostListed = 40;
constexpr int kMostRemarkLines = 8;

std::string VerdictTag(v1::Verdict verdict) {
  const std::string word = absl::AsciiStrToUpper(std::string(Name(verdict)));
  if (verdict == v1::VERDICT_PASSED) return Styled(Style::kGreen, word);
  return Styled(verdict == v1::VERDICT_SKIPPED ? Style::kYellow : Style::kRed, word);
}

bool HasTrouble(const v1::Counts& counts) {
  return counts.failed() + counts.flaky() + counts.errors() > 0;
}

std::string TestsText(const Digest& digest, bool verbose) {
  const bool all = verbose || digest.tests().size() <= kMostTestRows;
  Table table("<>>>>");
  std::vector<std::string> marks;
  for (const auto& [name, test] : digest.tests()) {
    const v1::Counts& counts = test.counts;
    if (!all && (!HasTrouble(counts) || marks.size() == kMostTestRows)) continue;
    const auto cell = [](int64_t count, std::string_view word) {
      return count == 0 ? "" : fmt::format("{} {}", Grouped(count), word);
    };
    table.Add({name, cell(counts.passed(), "passed"),
               cell(counts.failed() + counts.flaky(), "failed"), cell(counts.skipped(), "skipped"),
               cell(counts.errors(), "in error")});
    marks.push_back(HasTrouble(counts)       ? Styled(Style::kRed, "FAIL")
                    : test.coverage.IsThin() ? Styled(Style::kYellow, "part")
                    : counts.passed() > 0    ? Styled(Style::kGreen, "ok  ")
                                             : Styled(Style::kYellow, "skip"));
  }
  std::string text;
  const std::string rows = table.Text();
  size_t start = 0;
  for (const std::string& mark : marks) {
    const size_t end = rows.find('\n', start) + 1;
    text += mark + "  " + rows.substr(start, end - start);
    start = end;
  }
  if (all) return text;
  return text + fmt::format("{} not listed; --verbose lists them\n",
                            Counted(std::ssize(digest.tests()) - std::ssize(marks), "test"));
}

// A fault that gives large errors gives small ones too, and a lower precision is no remedy for
// those.
bool IsPartOfAWorseFault(const TestDigest& test, const FailureGroup& group) {
  if (group.example.passes_with_compute() == v1::Tolerance::COMPUTE_UNSPECIFIED) return false;
  return std::ranges::any_of(test.failures, [&](const auto& entry) {
    const FailureGroup& other = entry.second;
    return &other != &group && other.count >= group.count &&
           other.example.dtype() == group.example.dtype() &&
           std::ranges::any_of(other.example.checks(), &v1::Check::has_mismatches);
  });
}

std::string GroupText(const TestDigest& test, const FailureGroup& group, bool explained) {
  std::string text = fmt::format("{} {}\n", VerdictTag(group.example.verdict()),
                                 Styled(Style::kBold, Headline(test, group)));
  const std::string common = Printable(group.traits.Contrast(test.passed));
  if (!common.empty()) text += "  " + Styled(Style::kYellow, common) + "\n";
  if (IsPartOfAWorseFault(test, group))
    return text + "  likely the same fault: lower precision does not explain the other failures\n";
  if (!explained) return text + "  " + OneLine(group.example.reason()) + "\n";
  text += "\n" + Prefixed("  ", Explain(group.example));
  // A few cases are quicker to read than a description of them.
  if (group.count > 1 && group.count == std::ssize(group.names)) {
    std::string_view label = "also";
    for (const std::string& name : std::set(group.names.begin(), group.names.end())) {
      if (name == CaseLabel(group.example)) continue;
      text += fmt::format("  {:<14}{}\n", std::exchange(label, ""), OneLine(name));
    }
  }
  return text;
}

std::string FailuresText(const Digest& digest, bool verbose) {
  std::string text;
  int groups = 0;
  for (const auto& [test, group] : digest.Failures()) {
    if (++groups > kMostListed && !verbose) continue;
    text += "\n" + GroupText(*test, *group, verbose || groups <= kMostExplained);
  }
  if (groups <= kMostExplained || verbose) return text;
  return text + fmt::format("\n{} of {} groups of failures are explained; --verbose explains all\n",
                            kMostExplained, Grouped(groups));
}

std::string SkipsText(const Digest& digest, bool verbose) {
  std::string text;
  int lines = 0;
  int64_t unlisted = 0;
  for (const auto& [key, skip] : digest.skips()) {
    const std::string cases = Counted(skip.count, "case");
    const std::string reason = OneLine(skip.text, 400);
    if (key.first == v1::SKIP_CAUSE_REQUIRED_DEVICE_MISSING) {
      text += fmt::format(
          "{} {} did not run, because a required device is missing: {}\n"
          "  Name a host that has it with --server, or pass --allow-missing-devices.\n",
          Styled(Style::kRed, "NOT RUN"), cases, reason);
    } else if (key.first == v1::SKIP_CAUSE_OPTIONAL_DEVICE_MISSING) {
      text += fmt::format("{} {} for a missing device: {}\n", Styled(Style::kYellow, "skipped"),
                          cases, reason);
    } else if (verbose || ++lines <= kMostRemarkLines) {
      text += fmt::format("{} {}: {}\n", Styled(Style::kYellow, "skipped"), cases, reason);
    } else {
      unlisted += skip.count;
    }
  }
  if (unlisted == 0) return text;
  return text + fmt::format("{} {} for other reasons; --verbose lists them\n",
                            Styled(Style::kYellow, "skipped"), Counted(unlisted, "case"));
}

std::string CoverageText(const Digest& digest, bool verbose) {
  std::string text;
  int lines = 0;
  for (const auto& [name, test] : digest.tests()) {
    const std::string missed = test.coverage.NeverMet();
    const bool is_thin = test.coverage.IsThin();
    if ((missed.empty() && !is_thin) || (++lines > kMostRemarkLines && !verbose)) continue;
    if (is_thin) {
      text += fmt::format("{} {}: {}\n", Styled(Style::kYellow, "warning"), OneLine(name),
                          test.coverage.Warning());
    }
    if (missed.empty()) continue;
    text += fmt::format("{} {}: {}\n", Styled(Style::kYellow, "never met"), OneLine(name),
                        OneLine(missed, 600));
  }
  if (lines > kMostRemarkLines && !verbose) {
    text += fmt::format("{} refused some cases too; --verbose lists them\n",
                        Counted(lines - kMostRemarkLines, "more test"));
  }
  if (const Unjudged& unjudged = digest.unjudged(); unjudged.cases > 0) {
    text += fmt::format("{} {} in {}, for whose inputs any value is allowed\n",
                        Styled(Style::kYellow, "unjudged"), Counted(unjudged.elements, "element"),
                        Counted(unjudged.cases, "case"));
  }
  return text;
}

std::string RemarksText(const Digest& digest, const RunResults& run, bool verbose) {
  std::string text = SkipsText(digest, verbose) + CoverageText(digest, verbose);
  int lines = 0;
  for (const auto& [key, warning] : digest.warnings()) {
    if (++lines > kMostRemarkLines && !verbose) continue;
    text +=
        fmt::format("{} {} ({}): {}\n", Styled(Style::kYellow, "warning"), OneLine(warning.test),
                    Counted(warning.count, "case"), OneLine(warning.text, 400));
  }
  if (lines > kMostRemarkLines && !verbose) {
    text += fmt::format("{} not listed; --verbose lists them\n",
                        Counted(lines - kMostRemarkLines, "warning"));
  }
  for (const auto& [name, test] : digest.tests()) {
    if (!test.gpu_use.StayedOnCpu()) continue;
    text += fmt::format("{} {}: no test used the GPU that it was given\n",
                        Styled(Style::kYellow, "warning"), OneLine(name));
  }
  std::set<std::string_view> seen;
  for (const v1::Job& job : run.jobs) {
    for (const std::string& note : job.notes()) {
      if (!seen.insert(note).second) continue;
      text += Styled(Style::kYellow, "note") + " " + Prefixed("", Printable(note));
    }
  }
  if (digest.expected_failures() > 0) {
    text += fmt::format("{} failed as expected, which counts as passing\n",
                        Counted(digest.expected_failures(), "case"));
  }
  return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string CaseLine(const v1::CaseResult& result) {
  return fmt::format("{} {}{}{}\n", VerdictTag(result.verdict()), OneLine(CaseLabel(result), 400),
                     result.reason().empty() ? "" : ": ", OneLine(result.reason()));
}

std::string DigestText(const Digest& digest, const RunResults& run, bool verbose) {
  return TestsText(digest, verbose) + FailuresText(digest, verbose) +
         RemarksText(digest, run, verbose);
}

std::string ClosingText(const RunResults& run, bool name_jobs) {
  std::string text = "\n";
  const std::span usual = std::span(run.jobs).first(run.jobs.size() - run.exploring_jobs);
  for (const v1::Job& job : usual) {
    std::string line = name_jobs ? fmt::format("job {} on ", job.id()) : "on ";
    line += job.server().empty() ? job.environment().host() : job.server();
    if (!job.environment().gpus().empty()) line += " (" + job.environment().gpus(0).name() + ")";
    line += fmt::format(", seed {}", job.seed());
    if (job.kernels_compiled() + job.kernels_cached() > 0) {
      line += fmt::format(", {} compiled and {} cached", Counted(job.kernels_compiled(), "kernel"),
                          job.kernels_cached());
    }
    if (&job == &usual.back()) line += ", " + SecondsText(run.seconds);
    text += Styled(Style::kDim, OneLine(line, 400)) + "\n";
  }
  if (run.draws > 0) {
    text += Styled(Style::kDim, fmt::format("explored {} in {}", Counted(run.draws, "draw"),
                                            Counted(run.exploring_jobs, "more job"))) +
            "\n";
  }
  const int status = ExitStatus(run);
  if (status == kExitCancelled) text += "The run was cancelled.\n";
  if (!run.skipped_on_gpu.empty()) {
    for (const std::string& why : run.skipped_on_gpu) text += OneLine(why, 600) + "\n";
  } else if (status == kExitNothingRan && run.counts.passed() + run.known_failures > 0) {
    text += fmt::format("Too few cases passed: --min-passed asks for {}.\n",
                        Grouped(run.least_passed.value_or(1)));
  } else if (status == kExitNothingRan || (status == kExitPassed && Total(run.counts) == 0)) {
    text += Total(run.counts) == 0 ? "No case matches" : "No case ran";
    text += (run.why_no_cases.empty() ? "" : ": " + run.why_no_cases) + ".\n";
  }
  if (run.known_failures > 0) text += KnownFailuresText(run) + "\n";
  const Style style = status == kExitPassed ? Style::kGreen : Style::kRed;
  return text + Styled(style, SummaryLine(run.counts)) + "\n";
}

}  // namespace assay::client
