// Reads what --gtest_output=xml writes, for a listing or for a run.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_XML_REPORT_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_XML_REPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "server/program_tests/outcome.h"

namespace assay::program_tests {

// Nothing if `xml` is not a whole report.
std::optional<std::vector<TestOutcome>> ParseXmlReport(std::string xml);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_XML_REPORT_H_
