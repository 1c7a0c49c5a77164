#include "client/report/explain.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "proto/names.h"
#include "report/format.h"
#include "report/precedent.h"
#include "tensor/shape.h"

namespace assay::client {
namespace {

constexpr int kLabelWidth = 14;

std::string Field(std::string_view label, std::string_view lines) {
  if (lines.empty()) return "";
  const std::string text = Prefixed(std::string(kLabelWidth, ' '), lines);
  return fmt::format("{:<{}} {}", label, kLabelWidth - 1, text.substr(text.find_first_not_of(' ')));
}

// Nine digits tell any two float32 values apart. Two float64 values may need more.
std::string ScalarText(const v1::Scalar& value, int digits) {
  if (value.has_integer()) return std::to_string(value.integer());
  if (value.has_real()) return fmt::format("{:.{}g}", value.real(), digits);
  if (!value.has_complex()) return "";
  return fmt::format("{0:.{2}g}{1:+.{2}g}j", value.complex().real(), value.complex().imag(),
                     digits);
}

std::string WorstElementsText(const v1::Mismatches& mismatches) {
  if (mismatches.worst().empty()) return "";
  Table table("<>>>");
  table.Add({"index", "got", "expected", "allowed error"});
  for (const v1::Mismatches::Element& element : mismatches.worst()) {
    const int digits = ScalarText(element.got(), 7) == ScalarText(element.expected(), 7) ? 17 : 9;
    table.Add({ShapeText(Shape(element.index().begin(), element.index().end())),
               ScalarText(element.got(), digits), ScalarText(element.expected(), digits),
               fmt::format("{:.3g}", element.allowed())});
  }
  return table.Text();
}

std::string StatisticsText(const v1::Check& check) {
  Table table("<>>>>");
  for (const v1::Statistic& statistic : check.statistics()) {
    if (statistic.p_value() >= statistic.threshold()) continue;
    if (table.empty()) table.Add({"statistic", "got", "expected", "p-value", "fails below"});
    table.Add({statistic.name(), fmt::format("{:.6g}", statistic.value()),
               fmt::format("{:.6g}", statistic.expected()),
               fmt::format("{:.2g}", statistic.p_value()),
               fmt::format("{:.2g}", statistic.threshold())});
  }
  return table.Text();
}

// Bars of what was observed, with a mark where each should have ended.
std::string HistogramText(const v1::Histogram& histogram) {
  constexpr int kMostRows = 16;
  constexpr int kBarWidth = 32;
  const int bins = histogram.observed_size();
  if (bins == 0 || histogram.expected_size() != bins || histogram.edges_size() != bins + 1)
    return "";
  const int merged = (bins + kMostRows - 1) / kMostRows;
  std::vector<double> observed((bins + merged - 1) / merged);
  std::vector<double> expected(observed.size());
  for (int bin = 0; bin < bins; ++bin) {
    observed[bin / merged] += static_cast<double>(histogram.observed(bin));
    expected[bin / merged] += histogram.expected(bin);
  }
  const double tallest = std::max({std::ranges::max(observed), std::ranges::max(expected), 1.0});
  const auto length = [&](double count) {
    return std::clamp<int64_t>(std::lround(count / tallest * kBarWidth), 0, kBarWidth);
  };
  Table table(">>>");
  table.Add({"from", "got", "expected"});
  for (int row = 0; row < std::ssize(observed); ++row) {
    std::string bar(length(observed[row]), '#');
    bar.resize(kBarWidth + 1, ' ');
    bar[length(expected[row])] = '|';
    table.Add({fmt::format("{:.4g}", histogram.edges(row * merged)),
               Grouped(std::llround(observed[row])), Grouped(std::llround(expected[row])), bar});
  }
  return table.Text();
}

std::string CheckText(const v1::Check& check) {
  std::string text;
  for (const v1::Assertion& assertion : check.assertions()) {
    if (!assertion.file().empty())
      text += fmt::format("{}:{}\n", assertion.file(), assertion.line());
    text += Prefixed("  ", assertion.message());
  }
  // The message of an assertion check only repeats the first of them.
  if (text.empty()) text = Prefixed("", check.message().empty() ? "failed" : check.message());
  return text + Prefixed("  ", WorstElementsText(check.mismatches())) +
         Prefixed("  ", StatisticsText(check)) + Prefixed("  ", HistogramText(check.histogram()));
}

// Whether a line of a sanitizer's stack trace is in the runner. Such frames would crowd out the
// kernel's own.
bool IsRunnersFrame(const std::string& line) {
  return line.starts_with("    #") &&
         (absl::StrContains(line, "/assay-runner+0x") || absl::StrContains(line, " __libc_start_"));
}

// A sanitizer's report starts with what matters, and a crash's log ends with it.
std::string Abridged(const std::string& output) {
  constexpr int kHead = 25;
  constexpr int kTail = 10;
  std::vector<std::string> lines = absl::StrSplit(output, '\n');
  std::erase_if(lines, IsRunnersFrame);
  for (std::string& line : lines) line = OneLine(line, 400);
  if (const int64_t hidden = std::ssize(lines) - kHead - kTail; hidden > 1) {
    lines.erase(lines.begin() + kHead + 1, lines.end() - kTail);
    lines[kHead] = fmt::format("[{} more; --json has them]", Counted(hidden, "line"));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string HeldChecksText(const v1::CaseResult& result) {
  std::vector<std::string> held;
  for (const v1::Check& check : result.checks()) {
    if (!check.passed()) continue;
    held.push_back(check.name());
    if (check.worst_error_ratio() > 0) {
      held.back() += fmt::format(" ({:.2g}% of the bound)", 100 * check.worst_error_ratio());
    }
  }
  return fmt::to_string(fmt::join(held, ", "));
}

std::string TimingsText(const v1::Timings& timings) {
  return fmt::format("stage {}, wait {}, launch {} (kernel {}), judge {}",
                     SecondsText(timings.stage_seconds()), SecondsText(timings.wait_seconds()),
                     SecondsText(timings.launch_seconds()), SecondsText(timings.kernel_seconds()),
                     SecondsText(timings.judge_seconds()));
}

}  // namespace

std::string Explain(const v1::CaseResult& result, bool whole) {
  std::string text = Field("case", CaseLabel(result));
  if (whole) text += Field("verdict", Name(result.verdict()));
  text += Field("inputs", TensorsText(result.inputs()));
  if (whole) text += Field("outputs", TensorsText(result.outputs()));
  text += Field("attrs", fmt::to_string(fmt::join(result.attrs(), ", ")));
  if (result.ran_on() != result.device()) text += Field("ran on", result.ran_on());
  // For a plain failure, the reason is the first line of the first check.
  if (result.verdict() != v1::VERDICT_FAILED || FailedCheck(result).name().empty()) {
    text += Field("reason", result.reason());
  }
  for (const v1::Check& check : result.checks()) {
    if (!check.passed()) text += Field(check.name(), CheckText(check));
  }
  text += Field("history", PrecedentText(result));
  if (result.known_failure()) text += Field("known", "--known-failures has this failure too");
  if (whole) {
    text += Field("checks held", HeldChecksText(result));
    for (const std::string& warning : result.warnings()) text += Field("warning", warning);
    if (result.has_timings()) text += Field("time", TimingsText(result.timings()));
  }
  text += Field("output", Prefixed("| ", whole ? result.output() : Abridged(result.output())));
  text += Field("shrunk test", result.shrunk_test());
  text += Field("replay", result.replay());
  return Printable(text);
}

}  // namespace assay::client
