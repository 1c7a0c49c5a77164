#include "report/html.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "embedded/dom_js.h"
#include "embedded/page_css.h"
#include "embedded/page_html.h"
#include "embedded/page_js.h"
#include "proto/names.h"
#include "proto/verdicts.h"
#include "report/environment.h"
#include "report/format.h"
#include "report/json_text.h"
#include "report/precedent.h"

namespace assay {
namespace {

// A page that held every case of a large run would not open. The grid still counts them all.
constexpr size_t kMostDetailBytes = 8 << 20;
constexpr int kMostFailuresPerCell = 50;
constexpr int kMostPassesPerCell = 2;

bool HasHistogram(const v1::CaseResult& result) {
  return std::ranges::any_of(result.checks(), &v1::Check::has_histogram);
}

std::string CaseJson(const v1::CaseResult& result) {
  return fmt::format(R"({{"result":{},"precedent":{}}})", ToJson(result),
                     JsonString(PrecedentText(result)));
}

std::string JobsJson(const RunResults& run) {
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

std::string GroupsJson(const Digest& digest) {
  std::vector<std::string> groups;
  for (const auto& [test, group] : digest.Failures()) {
    groups.push_back(fmt::format(
        R"({{"headline":{},"common":{},"example":{}}})", JsonString(Headline(*test, *group)),
        JsonString(group->traits.Contrast(test->passed)), CaseJson(group->example)));
  }
  return JsonList(groups);
}

std::string RemarksJson(const Digest& digest) {
  std::vector<std::string> remarks;
  const auto add = [&](std::string_view kind, const Remark& remark, const std::string& text) {
    remarks.push_back(fmt::format(R"({{"kind":"{}","count":{},"text":{}}})", kind, remark.count,
                                  JsonString(text)));
  };
  for (const auto& [key, skip] : digest.skips()) add("skipped", skip, skip.text);
  for (const auto& [name, test] : digest.tests()) {
    const Remark remark = {test.counts.skipped(), "", name};
    if (test.coverage.IsThin()) add("warning", remark, name + ": " + test.coverage.Warning());
    const std::string missed = test.coverage.NeverMet();
    if (!missed.empty()) add("note", remark, fmt::format("{} never met {}", name, missed));
  }
  if (const auto [elements, cases] = digest.unjudged(); cases > 0) {
    add("note", {cases, "", ""}, Counted(elements, "element") + " went unjudged");
  }
  for (const auto& [key, warning] : digest.warnings()) {
    add("warning", warning, warning.test + ": " + warning.text);
  }
  return JsonList(remarks);
}

std::string Page(std::string_view sources, std::string_view style, std::string_view script,
                 const std::string& json) {
  // Every "<" in the data is escaped, so that no text can end the script element that holds it.
  return absl::StrReplaceAll(kPageHtml,
                             {{"@SOURCES@", std::string(sources)},
                              {"@STYLE@", fmt::format("{}{}", kPageCss, style)},
                              {"@SCRIPT@", fmt::format("{}{}{}", kDomJs, kPageJs, script)},
                              {"@DATA@", absl::StrReplaceAll(json, {{"<", "\\u003c"}})}});
}

}  // namespace

void PageData::Add(const v1::CaseResult& result) {
  Cell& cell = cells_[{TestName(result), result.dtype(), result.device()}];
  Tally(result, cell.counts);
  if (result.verdict() == v1::VERDICT_SKIPPED || detail_bytes_ > kMostDetailBytes) return;
  const bool passed = result.verdict() == v1::VERDICT_PASSED;
  if (passed && !HasHistogram(result)) return;
  if (passed ? ++cell.passes > kMostPassesPerCell : ++cell.failures > kMostFailuresPerCell) return;
  detail_bytes_ += cases_.emplace_back(CaseJson(result)).size();
}

std::string PageData::CellsJson() const {
  std::vector<std::string> cells;
  for (const auto& [key, cell] : cells_) {
    const auto& [test, dtype, device] = key;
    cells.push_back(fmt::format(R"({{"test":{},"dtype":"{}","order":{},"device":{},"counts":{}}})",
                                JsonString(test), Name(dtype), static_cast<int>(dtype),
                                JsonString(device), ToJson(cell.counts)));
  }
  return JsonList(cells);
}

std::string PageData::Json(const RunResults& run) const {
  std::vector<std::string> problems;
  problems.reserve(run.problems.size());
  for (const absl::Status& problem : run.problems) problems.push_back(JsonString(Message(problem)));
  return fmt::format(
      R"({{"status":{},"known":{},"time":{},"counts":{},"problems":{},"jobs":{},"cells":{},)"
      R"("groups":{},"remarks":{},"cases":{}}})",
      ExitStatus(run), run.known_failures, JsonString(SecondsText(run.seconds)), ToJson(run.counts),
      JsonList(problems), JobsJson(run), CellsJson(), GroupsJson(digest_), RemarksJson(digest_),
      JsonList(cases_));
}

std::string PageWithData(const std::string& json) {
  return Page("", "", R"(showReport(JSON.parse(document.getElementById("data").textContent));)",
              json);
}

std::string ServedPage(std::string_view script, std::string_view style) {
  return Page("; connect-src 'self'", style, script, "");
}

}  // namespace assay
