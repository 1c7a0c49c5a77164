#include "client/report/junit.h"

#include <cstdio>
#include <map>
#include <pugixml.hpp>

#include "base/text.h"
#include "client/report/explain.h"
#include "client/report/format.h"
#include "proto/names.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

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

std::string CaseXml(const v1::CaseResult& result, const std::string& class_name) {
  pugi::xml_document document;
  pugi::xml_node node = document.append_child("testcase");
  SetAttribute(node, "name", result.name());
  SetAttribute(node, "classname", class_name);
  if (!result.file().empty()) SetAttribute(node, "file", result.file());
  SetAttribute(node, "time", fmt::format("{:.6f}", WorkSeconds(result)));
  if (result.verdict() == v1::VERDICT_SKIPPED) {
    SetAttribute(node.append_child("skipped"), "message", result.reason());
  } else if (result.verdict() != v1::VERDICT_PASSED) {
    const bool failed = CountsAsFailed(result.verdict());
    const pugi::xml_node detail = node.append_child(failed ? "failure" : "error");
    const std::string& check = FailedCheck(result).name();
    SetAttribute(detail, "type", failed && !check.empty() ? check : Name(result.verdict()));
    SetAttribute(detail, "message", result.reason());
    detail.text() = Explain(result).c_str();
  }
  if (!result.output().empty()) {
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
    suite.latest += CaseXml(result, result.suite() + "." + result.test() + host);
    if (suite.latest.size() >= 1 << 16) Spill(suite);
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
    pugi::xml_document document;
    const pugi::xml_node root = document.append_child("testsuites");
    SetAttribute(root, "name", "assay");
    SetCounts(root, counts_, run.seconds);
    file_.Write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + StartOf(root, 0));
    for (const auto& [name, suite] : suites_) ASSAY_RETURN_IF_ERROR(WriteSuite(name, suite, run));
    file_.Write("</testsuites>\n");
    return file_.Close();
  }

 private:
  struct Piece {
    int64_t offset;
    int64_t size;
  };
  struct Suite {
    v1::Counts counts;
    double seconds = 0;
    std::vector<Piece> spilled;
    std::string latest;
  };
  struct Closer {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  // Moves a suite's latest text to the temporary file. If the disk is full, the text stays in
  // memory.
  void Spill(Suite& suite) {
    if (spill_ == nullptr || spill_full_) return;
    spill_full_ = !WriteAll(fileno(spill_.get()), suite.latest).ok();
    if (spill_full_) return;
    suite.spilled.push_back({spill_size_, std::ssize(suite.latest)});
    spill_size_ += std::ssize(suite.latest);
    suite.latest.clear();
  }

  absl::Status WriteSuite(const std::string& name, const Suite& suite, const RunResults& run) {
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
    file_.Write(StartOf(node, 1));
    for (const Piece& piece : suite.spilled) {
      std::string text(piece.size, '\0');
      ASSAY_RETURN_IF_ERROR(
          ReadAt(fileno(spill_.get()), piece.offset, text.data(), piece.size).status());
      file_.Write(text);
    }
    file_.Write(suite.latest + "  </testsuite>\n");
    return absl::OkStatus();
  }

  OutputFile file_;
  const bool by_host_;
  std::map<std::string, Suite> suites_;
  v1::Counts counts_;
  const std::unique_ptr<FILE, Closer> spill_{std::tmpfile()};
  int64_t spill_size_ = 0;
  bool spill_full_ = false;
};

}  // namespace

std::unique_ptr<Report> JUnitReport(std::string path, bool by_host) {
  return std::make_unique<JUnitWriter>(std::move(path), by_host);
}

}  // namespace assay::client
