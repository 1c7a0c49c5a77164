#include "client/report/job_text.h"

#include <absl/time/time.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "proto/names.h"
#include "report/environment.h"
#include "report/format.h"
#include "report/precedent.h"

namespace assay::client {
namespace {

constexpr char kMoreLine[] = "There are more; --limit lists them.\n";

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

std::map<std::string, std::string> InOrder(const Labels& labels) {
  return {labels.begin(), labels.end()};
}

// The revision, and then the user's own labels.
std::string LabelsText(const Labels& labels) {
  std::string text = OneLine(RevisionText(labels), 60);
  for (const auto& [key, value] : InOrder(labels)) {
    constexpr auto kLeftOut = std::to_array<std::string_view>(
        {kBranchLabel, kCommitLabel, kDirtyLabel, kLinkLabel, kMainBranchLabel, kRepositoryLabel});
    if (std::ranges::count(kLeftOut, key) == 0)
      text += fmt::format("{}{}={}", text.empty() ? "" : ", ", key, value);
  }
  return OneLine(text, 80);
}

std::string PlaceText(const v1::CaseRun& run) {
  const std::string revision = RevisionText(run.labels());
  return fmt::format("{}in job {}, {}", revision.empty() ? "" : revision + ", ", run.job_id(),
                     TimeText(run.create_time()));
}

}  // namespace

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
  for (const auto& [key, value] : InOrder(job.labels()))
    rows.emplace_back("label", fmt::format("{}={}", key, value));
  for (const v1::LongCase& running : job.long_cases())
    rows.emplace_back("running", LongCaseText(running));
  std::ranges::move(EnvironmentRows(job.environment()), std::back_inserter(rows));
  Table table;
  for (const auto& [label, value] : rows) {
    if (!value.empty()) table.Add({label, value});
  }
  return table.Text() + "\n" + Prefixed("", Printable(job.message()));
}

std::string JobsText(const std::vector<v1::Job>& jobs) {
  Table table("<<<<>>>>>");
  table.Add({"job", "state", "owner", "created", "cases", "passed", "failed", "skipped", "errors",
             "suites", "labels"});
  for (const v1::Job& job : jobs) {
    const v1::Counts& counts = job.counts();
    table.Add({job.id(), StateText(job), job.owner(), TimeText(job.create_time()),
               Grouped(job.case_count()), Grouped(counts.passed()),
               Grouped(counts.failed() + counts.flaky()), Grouped(counts.skipped()),
               Grouped(counts.errors()), OneLine(SuitesText(job), 40), LabelsText(job.labels())});
  }
  return table.Text();
}

std::string HistoryText(const v1::GetCaseHistoryResponse& history) {
  Table table;
  table.Add({"job", "created", "verdict", "labels", "reason"});
  for (const v1::CaseRun& run : history.runs()) {
    table.Add({run.job_id(), TimeText(run.create_time()), std::string(Name(run.verdict())),
               LabelsText(run.labels()), OneLine(run.reason(), 80)});
  }
  const std::string text = table.Text() + (history.next_page_token().empty() ? "" : kMoreLine);
  if (!history.has_first_failure()) return text + "\nIt has never failed.\n";
  Table series;
  if (history.has_passed_before())
    series.Add({"passed before", PlaceText(history.passed_before())});
  series.Add({"first failed", PlaceText(history.first_failure())});
  if (history.has_passed_after()) series.Add({"passed again", PlaceText(history.passed_after())});
  return text + "\n" + series.Text();
}

std::string FlakyText(const v1::ListFlakyCasesResponse& flaky) {
  if (flaky.cases().empty())
    return "No case has both passed and failed on the same code, inputs and environment.\n";
  Table table(">>");
  table.Add({"failed", "passed", "last failed", "in job", "owner", "case"});
  for (const v1::FlakyCase& one : flaky.cases()) {
    table.Add({Grouped(one.failures()), Grouped(one.passes()),
               one.has_last_failure() ? TimeText(one.last_failure().create_time()) : "",
               one.last_failure().job_id(), one.owner(), one.name()});
  }
  return table.Text() + (flaky.next_page_token().empty() ? "" : kMoreLine);
}

}  // namespace assay::client
