// Finds the suite files that paths on the command line stand for.
#ifndef ASSAY_CLIENT_SUITE_SUITE_SEARCH_H_
#define ASSAY_CLIENT_SUITE_SUITE_SEARCH_H_

#include <filesystem>
#include <string>
#include <vector>

#include "base/status.h"

namespace assay::client {

// A file that pytest would collect by default, or a node id in one.
bool IsPytestFile(const std::string& word);

// Each file once. A folder gives its .yaml and .yml files, and the .json files that are suites.
absl::StatusOr<std::vector<std::filesystem::path>> FindSuiteFiles(
    const std::vector<std::string>& paths);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_SUITE_SEARCH_H_
