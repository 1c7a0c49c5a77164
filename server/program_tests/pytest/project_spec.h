// What makes a PytestProject well-formed.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PYTEST_PROJECT_SPEC_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PYTEST_PROJECT_SPEC_H_

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "server/workload/files.h"

namespace assay::program_tests::pytest {

// An error starts with the name of the field.
absl::Status ValidateProject(const v1::PytestProject& project, Files& files);

}  // namespace assay::program_tests::pytest

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PYTEST_PROJECT_SPEC_H_
