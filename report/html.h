// The HTML report: page.html, and the data that its script shows.
#ifndef ASSAY_REPORT_HTML_H_
#define ASSAY_REPORT_HTML_H_

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "report/digest.h"
#include "report/run_results.h"

namespace assay {

class PageData {
 public:
  // `digest` must be given the same results.
  explicit PageData(const Digest& digest) : digest_(digest) {}

  void Add(const v1::CaseResult& result);
  std::string Json(const RunResults& run) const;

 private:
  struct Cell {
    v1::Counts counts;
    int64_t passes = 0;
    int64_t failures = 0;
  };

  std::string CellsJson() const;

  const Digest& digest_;
  std::map<std::tuple<std::string, v1::DType, std::string>, Cell> cells_;
  std::vector<std::string> cases_;
  size_t detail_bytes_ = 0;
};

// A page that needs nothing else.
std::string PageWithData(const std::string& json);

// A page with the report's style and scripts. `script` follows them, and may fetch from its server.
std::string ServedPage(std::string_view script, std::string_view style);

}  // namespace assay

#endif  // ASSAY_REPORT_HTML_H_
