#include "client/report/bench.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

#include "proto/names.h"
#include "report/format.h"

namespace assay::client {
namespace {

using Times = v1::Benchmark::Times;

std::string RateText(double amount, double seconds, std::string_view unit) {
  if (amount <= 0 || seconds <= 0) return "";
  double rate = amount / seconds / 1e6;
  int step = 0;
  for (; step < 3 && rate >= 999.5; ++step) rate /= 1000;
  return fmt::format("{:.3g} {}{}/s", rate, "MGTP"[step], unit);
}

std::string RatioText(const Times& own, const Times& other) {
  if (own.median_seconds() <= 0 || other.median_seconds() <= 0) return "";
  const double ratio = own.median_seconds() / other.median_seconds();
  const bool apart = own.median_low_seconds() > other.median_high_seconds() ||
                     other.median_low_seconds() > own.median_high_seconds();
  if (!apart) return "within noise";
  return fmt::format("{:.2f}x {}", std::max(ratio, 1 / ratio), ratio > 1 ? "slower" : "faster");
}

}  // namespace

absl::StatusOr<double> ParsePercentage(std::string_view text) {
  double percent = 0;
  if (!text.ends_with('%') || !absl::SimpleAtod(std::string(text, 0, text.size() - 1), &percent) ||
      !std::isfinite(percent) || percent < 0) {
    return InvalidArgument("'{}' is not a percentage such as 5%", text);
  }
  return percent / 100;
}

Baseline::Baseline(const v1::Report& report, double max_slowdown) : max_slowdown_(max_slowdown) {
  for (const v1::CaseResult& result : report.results()) {
    if (result.benchmark().times().median_seconds() <= 0) continue;
    times_[result.name()] = times_[CaseLabel(result)] = result.benchmark().times();
  }
}

const Times* Baseline::Find(const v1::CaseResult& result) const {
  auto found = times_.find(CaseLabel(result));
  if (found == times_.end()) found = times_.find(result.name());
  return found == times_.end() ? nullptr : &found->second;
}

void Baseline::Judge(v1::CaseResult& result) const {
  const Times* before = Find(result);
  if (before == nullptr || !result.has_benchmark() || result.verdict() != v1::VERDICT_PASSED)
    return;
  const Times& now = result.benchmark().times();
  v1::Check& check = *result.add_checks();
  SetName(check, CheckId::kSlowdown);
  const double slowest_before = std::max(before->median_high_seconds(), before->median_seconds());
  check.set_passed(now.median_low_seconds() <= slowest_before * (1 + max_slowdown_));
  if (check.passed()) return;
  check.set_message(
      fmt::format("{:.1f}% slower than the baseline: {} for {}, where {:g}% is allowed",
                  100 * (now.median_seconds() / before->median_seconds() - 1),
                  SecondsText(now.median_seconds()), SecondsText(before->median_seconds()),
                  100 * max_slowdown_));
  result.set_verdict(v1::VERDICT_FAILED);
  result.set_reason(check.message());
  result.mutable_checks()->SwapElements(0, result.checks_size() - 1);
  // The replay command has no baseline to compare with, so it would pass.
  result.clear_replay();
}

void BenchTable::Add(const v1::CaseResult& result) {
  if (!result.has_benchmark()) return;
  const v1::Benchmark& benchmark = result.benchmark();
  const double median = benchmark.times().median_seconds();
  const double copy_rate = benchmark.copy_bytes_per_second();
  const std::string device =
      result.ran_on() + (result.server().empty() ? "" : " of " + result.server());
  if (copy_rate > 0) copy_rates_[device] = copy_rate;
  const Times* before = baseline_ == nullptr ? nullptr : baseline_->Find(result);
  compared_ += before == nullptr ? 0 : 1;
  const auto percent = [](double part, double whole) {
    return whole > 0 ? fmt::format("{:.{}f}%", 100 * part / whole, part < whole / 10 ? 1 : 0) : "";
  };
  rows_.insert(
      {{result.server(), result.index()},
       {CaseLabel(result), SecondsText(median), percent(benchmark.times().spread_seconds(), median),
        RateText(benchmark.bytes(), median, "B"),
        benchmark.bytes() > 0 ? percent(benchmark.bytes(), median * copy_rate) : "",
        RateText(benchmark.flops(), median, "FLOP"),
        RatioText(benchmark.times(), benchmark.against()),
        before == nullptr ? "" : RatioText(benchmark.times(), *before)}});
}

std::string BenchTable::Text() const {
  std::vector<std::string> titles = {"case",    "median",  "spread",  "memory",
                                     "of copy", "compute", "against", "baseline"};
  for (size_t column = 0; column < titles.size(); ++column) {
    const auto filled = [&](const auto& row) { return !row.second[column].empty(); };
    if (std::ranges::none_of(rows_, filled)) titles[column].clear();
  }
  Table table("<>>>>>>>");
  table.Add(titles);
  for (const auto& [place, row] : rows_) table.Add(row);
  std::string text = table.Text();
  for (const auto& [device, rate] : copy_rates_) {
    text += fmt::format("A copy on {} moves {}.\n", OneLine(device), RateText(rate, 1, "B"));
  }
  return text;
}

}  // namespace assay::client
