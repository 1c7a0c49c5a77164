// Figures and tables as text.
#ifndef ASSAY_REPORT_FORMAT_H_
#define ASSAY_REPORT_FORMAT_H_

#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/job.pb.h"
#include "assay/v1/result.pb.h"

namespace assay {

// Such as "12.5 µs" or "3 min 20 s".
std::string SecondsText(double seconds);

// Such as "x float32 [2, 3], index int64 [4]".
std::string TensorsText(const google::protobuf::RepeatedPtrField<v1::TensorInfo>& tensors);

// The first line, printable, and cut to about `most` bytes.
std::string OneLine(std::string_view text, size_t most = 200);

// Each line with `prefix` before it and a newline after it.
std::string Prefixed(std::string_view prefix, std::string_view lines);

// The time that the daemon spent on the case, without its waiting.
double WorkSeconds(const v1::CaseResult& result);

// Such as "computing the reference, 40%, 12 s into suite/test/...".
std::string LongCaseText(const v1::LongCase& running);

// "suite/test".
std::string TestName(const v1::CaseResult& result);

// The case's name, and its host if the run had several.
std::string CaseLabel(const v1::CaseResult& result);

// The first of its checks that failed, or an empty one.
const v1::Check& FailedCheck(const v1::CaseResult& result);

// Columns of printable text, each as wide as its widest cell.
class Table {
 public:
  // '>' for each column that is aligned to the right; any other is aligned to the left.
  explicit Table(std::string alignment = "") : alignment_(std::move(alignment)) {}

  void Add(std::vector<std::string> cells);
  bool empty() const { return rows_.empty(); }
  std::string Text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace assay

#endif  // ASSAY_REPORT_FORMAT_H_
