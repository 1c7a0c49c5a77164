// A report that is written to a file, and the buffered file behind it.
#ifndef ASSAY_CLIENT_REPORT_REPORT_FILE_H_
#define ASSAY_CLIENT_REPORT_REPORT_FILE_H_

#include <string>
#include <string_view>

#include "base/fd.h"
#include "report/run_results.h"

namespace assay::client {

// Changes nothing, so a run that never starts leaves an earlier report as it was.
// A file that holds anything but a report is refused: `--json *.yaml` would destroy a suite.
absl::Status CheckWritable(const std::string& path);

// Opens the file on first use, and keeps the first error for `Close`.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_(std::move(path)) {}

  void Write(std::string_view bytes);
  absl::Status Close();

 private:
  void Flush();

  std::string path_;
  std::string buffer_;
  Fd fd_;
  absl::Status status_;
};

// No report may keep all the results in memory.
class Report {
 public:
  virtual ~Report() = default;
  virtual void Add(const v1::CaseResult& result) = 0;
  virtual absl::Status Finish(const RunResults& run) = 0;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_REPORT_FILE_H_
