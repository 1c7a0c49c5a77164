// A run as the terminal or a CI log shows it.
#ifndef ASSAY_CLIENT_REPORT_CONSOLE_H_
#define ASSAY_CLIENT_REPORT_CONSOLE_H_

#include <string>

#include "report/digest.h"
#include "report/run_results.h"

namespace assay::client {

// The verdict, the name and the reason.
std::string CaseLine(const v1::CaseResult& result);

// The tests, then the failures, skips, warnings and notes. `verbose` shortens no list.
std::string DigestText(const Digest& digest, const RunResults& run, bool verbose);

// Where and how long it ran, and then the line of counts that ends a run.
std::string ClosingText(const RunResults& run, bool name_jobs);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_CONSOLE_H_
