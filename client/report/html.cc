#include "client/report/html.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <map>
#include <tuple>

#include "base/text.h"
#include "client/report/environment.h"
#include "client/report/format.h"
#include "client/report/json_text.h"
#include "embedded/page_css.h"
#include "embedded/page_html.h"
#include "embedded/page_js.h"
#include "proto/names.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

// A page that held every case of a large run would not open. The grid still counts them all.
constexpr size_t kMostDetailBytes = 8 << 20;
constexpr int kMostFailuresPerCell = 50;
constexpr int kMostPassesPerCell = 2;

std::string JsonList(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

bool HasHistogram(const v1::CaseResult& result) {
  return std::ranges::any_of(result.checks(), &v1::Check::has_histogram);
}

class HtmlWriter : public Report {
 public:
  HtmlWriter(std::string path, const Digest& digest) : file_(std::move(path)), digest_(digest) {}

  void Add(const v1::CaseResult& result) override {
    Cell& cell = cells_[{TestName(result), result.dtype(), result.device()}];
    Tally(result, cell.counts);
    if (result.verdict() == v1::VERDICT_SKIPPED || detail_bytes_ > kMostDetailBytes) return;
    const bool passed = result.verdict() == v1::VERDICT_PASSED;
    if (passed && !HasHistogram(result)) return;
    if (passed ? ++cell.passes > kMostPassesPerCell : ++cell.failures > kMostFailuresPerCell)
      return;
    detail_bytes_ += cases_.emplace_back(ToJson(result)).size();
  }

  absl::Status Finish(const RunResults& run) override {
    std::vector<std::string> problems;
    problems.reserve(run.problems.size());
    for (const absl::Status& problem : run.problems) {
      problems.push_back(JsonString(Message(problem)));
    }
    const std::string data = fmt::format(
        R"({{"status":{},"time":{},"counts":{},"problems":{},"jobs":{},"cells":{},"groups":{},)"
        R"("remarks":{},"cases":{}}})",
        ExitStatus(run), JsonString(SecondsText(run.seconds)), ToJson(run.counts),
        JsonList(problems), JobsJson(run), CellsJson(), GroupsJson(), RemarksJson(),
        JsonList(cases_));
    // Every "<" in the data is escaped, so that no text can end the script element that holds it.
    file_.Write(absl::StrReplaceAll(kPageHtml,
                                    {{"@STYLE@", kPageCss},
                                     {"@SCRIPT@", kPageJs},
                                     {"@DATA@", absl::StrReplaceAll(data, {{"<", "\\u003c"}})}}));
    return file_.Close();
  }

 private:
  struct Cell {
    v1::Counts counts;
    int64_t passes = 0;
    int64_t failures = 0;
  };

  static std::string JobsJson(const RunResults& run) {
    std::vector<std::string> jobs;
    for (const v1::Job& job : run.jobs) {
      std::vector<std::string> rows;
      for (const auto& [label, value] : EnvironmentRows(job.environment())) {
        if (!value.empty()) rows.push_back(JsonList({JsonString(label), JsonString(value)}));
      }
      jobs.push_back(fmt::format(R"({{"job":{},"environment":{}}})", ToJson(job), JsonList(rows)));
    }
    return JsonList(jobs);
  }

  std::string CellsJson() const {
    std::vector<std::string> cells;
    for (const auto& [key, cell] : cells_) {
      const auto& [test, dtype, device] = key;
      cells.push_back(fmt::format(
          R"({{"test":{},"dtype":"{}","order":{},"device":{},"counts":{}}})", JsonString(test),
          Name(dtype), static_cast<int>(dtype), JsonString(device), ToJson(cell.counts)));
    }
    return JsonList(cells);
  }

  std::string GroupsJson() const {
    std::vector<std::string> groups;
    for (const auto& [name, test] : digest_.tests()) {
      for (const auto& [cause, group] : test.failures) {
        groups.push_back(fmt::format(
            R"({{"headline":{},"common":{},"example":{}}})", JsonString(Headline(test, group)),
            JsonString(group.traits.Contrast(test.passed)), ToJson(group.example)));
      }
    }
    return JsonList(groups);
  }

  std::string RemarksJson() const {
    std::vector<std::string> remarks;
    const auto add = [&](std::string_view kind, const Remark& remark, const std::string& text) {
      remarks.push_back(fmt::format(R"({{"kind":"{}","count":{},"text":{}}})", kind, remark.count,
                                    JsonString(text)));
    };
    for (const auto& [key, skip] : digest_.skips()) add("skipped", skip, skip.text);
    for (const auto& [name, test] : digest_.tests()) {
      const Remark remark = {test.counts.skipped(), "", name};
      if (test.coverage.IsThin()) add("warning", remark, name + ": " + test.coverage.Warning());
      const std::string missed = test.coverage.NeverMet();
      if (!missed.empty()) add("note", remark, fmt::format("{} never met {}", name, missed));
    }
    if (const auto [elements, cases] = digest_.unjudged(); cases > 0) {
      add("note", {cases, "", ""}, Counted(elements, "element") + " went unjudged");
    }
    for (const auto& [key, warning] : digest_.warnings()) {
      add("warning", warning, warning.test + ": " + warning.text);
    }
    return JsonList(remarks);
  }

  OutputFile file_;
  const Digest& digest_;
  std::map<std::tuple<std::string, v1::DType, std::string>, Cell> cells_;
  std::vector<std::string> cases_;
  size_t detail_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Report> HtmlReport(std::string path, const Digest& digest) {
  return std::make_unique<HtmlWriter>(std::move(path), digest);
}

}  // namespace assay::client
