#include "client/report/junit.h"

#include <map>
#include <pugixml.hpp>
#include <set>

#include "base/text.h"
#include "client/report/explain.h"
#include "client/report/terminal.h"
#include "client/report/trimmed_texts.h"
#include "proto/names.h"
#include "proto/verdicts.h"
#include "report/digest.h"
#include "report/format.h"
#include "report/precedent.h"

namespace assay::client {
namespace {

// GitLab ignores a report of 30 MB.
constexpr int64_t kMostJUnitBytes = 29'000'000;
constexpr std::string_view kSuiteEnd = "  </testsuite>\n";

void SetAttribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = Printable(value).c_str();
}

std::string XmlText(pugi::xml_node node, int depth, unsigned flags = pugi::format_indent) {
  struct : pugi::xml_writer {
    void write(const void* data, size_t size) override {
      text.append(static_cast<const char*>(data), size);
    }
    std::string text;
  } writer;
  node.print(writer, "  ", flags, pugi::encoding_utf8, depth);
  return writer.text;
}

// The element without its end tag, so that its children can be streamed.
std::string StartOf(pugi::xml_node node, int depth) {
  std::string text = XmlText(node, depth, pugi::format_indent | pugi::format_no_empty_element_tags);
  text.resize(text.find_last_not_of(" \n", text.rfind("</") - 1) + 1);
  return text + "\n";
}

std::string CaseXml(const v1::CaseResult& result, const std::string& class_name, bool is_full) {
  pugi::xml_document document;
  pugi::xml_node node = document.append_child("testcase");
  SetAttribute(node, "name", result.name());
  SetAttribute(node, "classname", class_name);
  if (!result.file().empty()) SetAttribute(node, "file", result.file());
  SetAttribute(node, "time", fmt::format("{:.6f}", WorkSeconds(result)));
  if (result.verdict() == v1::VERDICT_SKIPPED) {
    const pugi::xml_node skipped = node.append_child("skipped");
    if (is_full) SetAttribute(skipped, "message", result.reason());
  } else if (result.verdict() != v1::VERDICT_PASSED) {
    const bool failed = CountsAsFailed(result.verdict());
    const pugi::xml_node detail = node.append_child(failed ? "failure" : "error");
    const std::string& check = FailedCheck(result).name();
    SetAttribute(detail, "type", failed && !check.empty() ? check : Name(result.verdict()));
    SetAttribute(detail, "message", is_full ? result.reason() : "trimmed to fit");
    if (is_full) detail.text() = Explain(result).c_str();
  }
  if (is_full && !result.output().empty()) {
    node.append_child("system-out").text() = Printable(result.output()).c_str();
  }
  return XmlText(node, 2);
}

void SetCounts(pugi::xml_node node, const v1::Counts& counts, double seconds) {
  node.append_attribute("tests") = Total(counts);
  node.append_attribute("failures") = counts.failed() + counts.flaky();
  node.append_attribute("errors") = counts.errors();
  node.append_attribute("skipped") = counts.skipped();
  SetAttribute(node, "time", fmt::format("{:.3f}", seconds));
}

// A suite's counts come before its cases, so the cases wait in a temporary file.
class JUnitWriter : public Report {
 public:
  JUnitWriter(std::string path, bool by_host) : file_(std::move(path)), by_host_(by_host) {}

  void Add(const v1::CaseResult& result) override {
    const std::string host = by_host_ && !result.server().empty() ? " on " + result.server() : "";
    Suite& suite = suites_[result.suite() + host];
    Tally(result, suite.counts);
    Tally(result, counts_);
    suite.seconds += WorkSeconds(result);
    const std::string class_name = result.suite() + "." + result.test() + host;
    const TrimmedTexts::Rank rank = RankOf(result, class_name);
    const bool has_detail = result.verdict() != v1::VERDICT_PASSED || !result.output().empty();
    cases_.Add(suite.cases, rank, CaseXml(result, class_name, false),
               has_detail && cases_.WantsDetail(rank) ? CaseXml(result, class_name, true) : "");
  }

  absl::Status Finish(const RunResults& run) override {
    // A run that broke off must not look green to a reader of this file alone.
    for (const absl::Status& problem : run.problems) {
      v1::CaseResult result;
      result.set_suite("assay");
      result.set_test("run");
      result.set_name("assay/run");
      result.set_verdict(v1::VERDICT_ERROR);
      result.set_reason(Message(problem));
      Add(result);
    }
    for (const auto& [name, suite] : suites_)
      cases_.Reserve(std::ssize(SuiteStart(name, suite, run)) + std::ssize(kSuiteEnd));
    if (!cases_.ShareOutRoom()) {
      PrintNotice(
          "the JUnit report is past GitLab's 30 MB even without detail; split the run with "
          "--shard");
    }
    pugi::xml_document document;
    const pugi::xml_node root = document.append_child("testsuites");
    SetAttribute(root, "name", "assay");
    SetCounts(root, counts_, run.seconds);
    file_.Write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + StartOf(root, 0));
    for (const auto& [name, suite] : suites_) {
      file_.Write(SuiteStart(name, suite, run));
      ASSAY_RETURN_IF_ERROR(cases_.Write(suite.cases, file_));
      file_.Write(kSuiteEnd);
    }
    file_.Write("</testsuites>\n");
    return file_.Close();
  }

 private:
  struct Suite {
    v1::Counts counts;
    double seconds = 0;
    TrimmedTexts::Section cases;
  };

  TrimmedTexts::Rank RankOf(const v1::CaseResult& result, const std::string& class_name) {
    constexpr size_t kMostCausesKept = 20'000;
    if (result.verdict() == v1::VERDICT_PASSED || result.verdict() == v1::VERDICT_SKIPPED)
      return TrimmedTexts::kNoFailure;
    const bool is_first =
        causes_.size() < kMostCausesKept &&
        causes_.insert(class_name + CauseOf(result) + PrecedentTag(result)).second;
    return is_first ? TrimmedTexts::kFirstOfItsCause : TrimmedTexts::kRepeatedFailure;
  }

  static std::string SuiteStart(const std::string& name, const Suite& suite,
                                const RunResults& run) {
    pugi::xml_document document;
    pugi::xml_node node = document.append_child("testsuite");
    SetAttribute(node, "name", name);
    SetCounts(node, suite.counts, suite.seconds);
    if (run.jobs.size() == 1) SetAttribute(node, "hostname", run.jobs[0].environment().host());
    if (!run.jobs.empty()) {
      const pugi::xml_node seed = node.append_child("properties").append_child("property");
      SetAttribute(seed, "name", "seed");
      SetAttribute(seed, "value", std::to_string(run.jobs[0].seed()));
    }
    return StartOf(node, 1);
  }

  OutputFile file_;
  const bool by_host_;
  std::map<std::string, Suite> suites_;
  v1::Counts counts_;
  std::set<std::string> causes_;
  TrimmedTexts cases_{kMostJUnitBytes};
};

}  // namespace

std::unique_ptr<Report> JUnitReport(std::string path, bool by_host) {
  return std::make_unique<JUnitWriter>(std::move(path), by_host);
}

}  // namespace assay::client
