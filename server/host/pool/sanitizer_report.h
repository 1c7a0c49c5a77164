// Reads what AddressSanitizer, UBSan and compute-sanitizer print amid a program's own output.
#ifndef ASSAY_SERVER_HOST_POOL_SANITIZER_REPORT_H_
#define ASSAY_SERVER_HOST_POOL_SANITIZER_REPORT_H_

#include <string_view>

#include "base/status.h"

namespace assay::host {

// The line of `output` that sums up a sanitizer's report; empty if there is no report.
std::string_view SanitizerFinding(std::string_view output);

// UNAVAILABLE if compute-sanitizer says that it left something unchecked. It goes on after that,
// and may well end with no error.
absl::Status CheckSanitizerWorked(std::string_view output);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_SANITIZER_REPORT_H_
