// The HTML report as a file.
#ifndef ASSAY_CLIENT_REPORT_HTML_FILE_H_
#define ASSAY_CLIENT_REPORT_HTML_FILE_H_

#include <string>

#include "client/report/report_file.h"
#include "report/html.h"

namespace assay::client {

class HtmlFile final : public Report {
 public:
  // `digest` must be given the same results.
  HtmlFile(std::string path, const Digest& digest) : path_(std::move(path)), data_(digest) {}

  void Add(const v1::CaseResult& result) override { data_.Add(result); }
  absl::Status Finish(const RunResults& run) override {
    return WriteFile(path_, PageWithData(data_.Json(run)));
  }

 private:
  const std::string path_;
  PageData data_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_HTML_FILE_H_
