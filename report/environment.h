// A host's environment as rows of text.
#ifndef ASSAY_REPORT_ENVIRONMENT_H_
#define ASSAY_REPORT_ENVIRONMENT_H_

#include <string>
#include <utility>
#include <vector>

#include "assay/v1/host.pb.h"

namespace assay {

// Which of the Python packages get a row.
enum class Packages : uint8_t { kFrameworks, kAll };

// The same labels in the same order for every host. A value is empty if it is unknown.
std::vector<std::pair<std::string, std::string>> EnvironmentRows(
    const v1::Environment& environment, Packages packages = Packages::kFrameworks);

}  // namespace assay

#endif  // ASSAY_REPORT_ENVIRONMENT_H_
