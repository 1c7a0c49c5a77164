// pytest's tests, with the project that travels with them.
#ifndef ASSAY_CLIENT_SUITE_CODE_PYTEST_PROJECT_H_
#define ASSAY_CLIENT_SUITE_CODE_PYTEST_PROJECT_H_

#include <filesystem>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "client/suite/files/local_files.h"

namespace assay::client {

// The paths of `flags` start at `base`.
absl::StatusOr<v1::PytestProject> MakePytestProject(const std::filesystem::path& base,
                                                    const ProgramFlags& flags, LocalFiles& files);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_CODE_PYTEST_PROJECT_H_
