// Jobs and the histories of cases, for the terminal.
#ifndef ASSAY_CLIENT_REPORT_JOB_TEXT_H_
#define ASSAY_CLIENT_REPORT_JOB_TEXT_H_

#include <string>
#include <vector>

#include "assay/v1/history.pb.h"

namespace assay::client {

std::string JobText(const v1::Job& job);
std::string JobsText(const std::vector<v1::Job>& jobs);
std::string HistoryText(const v1::GetCaseHistoryResponse& history);
std::string FlakyText(const v1::ListFlakyCasesResponse& flaky);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_JOB_TEXT_H_
