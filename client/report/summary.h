// A run in a few lines of Markdown, for a pull request.
#ifndef ASSAY_CLIENT_REPORT_SUMMARY_H_
#define ASSAY_CLIENT_REPORT_SUMMARY_H_

#include <memory>
#include <string>

#include "client/report/report_file.h"
#include "report/digest.h"

namespace assay::client {

// It shows what `digest` has when the run ends.
std::unique_ptr<Report> SummaryReport(std::string path, const Digest& digest);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_SUMMARY_H_
