// The JSON report: the API's `Report` message, with its own field names and every zero value.
#ifndef ASSAY_CLIENT_REPORT_JSON_H_
#define ASSAY_CLIENT_REPORT_JSON_H_

#include <memory>
#include <set>
#include <string>

#include "client/report/report_file.h"

namespace assay::client {

std::unique_ptr<Report> JsonReport(std::string path);

// The numbers of fields of `v1::CaseResult`.
using ResultFields = std::set<int>;

// Reads the file piece by piece, and keeps only `fields` of each result: a report may be huge.
absl::StatusOr<v1::Report> ReadReport(const std::string& path, const ResultFields& fields);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_JSON_H_
