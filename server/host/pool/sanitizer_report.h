// Reads what AddressSanitizer, UBSan and compute-sanitizer print amid a program's own output.
#ifndef ASSAY_SERVER_HOST_POOL_SANITIZER_REPORT_H_
#define ASSAY_SERVER_HOST_POOL_SANITIZER_REPORT_H_

#include <string>
#include <string_view>

#include "base/status.h"

namespace assay::host {

// The first report of each kind, as the line that sums it up.
struct SanitizerReports {
  std::string finding;
  // A race within a warp, which compute-sanitizer does not count as an error.
  std::string warning;
  // UNAVAILABLE if compute-sanitizer says that it left something unchecked. It goes on after that,
  // and may well end with no error.
  absl::Status checked;
};

// Takes output as it comes, because the part that is kept may lack the report.
class SanitizerWatch {
 public:
  void operator()(std::string_view bytes);
  // Starts afresh.
  SanitizerReports Take();

 private:
  void ReadLine();
  void ReadComputeSanitizerLine(std::string_view text);

  std::string line_;
  // The last line of compute-sanitizer, if it may be the start of a report.
  std::string heading_;
  SanitizerReports reports_;
};

SanitizerReports ReadSanitizerReports(std::string_view output);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_SANITIZER_REPORT_H_
