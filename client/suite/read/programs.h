// The keys for tests that users already have: `gtest` and `pytest`.
#ifndef ASSAY_CLIENT_SUITE_READ_PROGRAMS_H_
#define ASSAY_CLIENT_SUITE_READ_PROGRAMS_H_

#include "assay/v1/suite.pb.h"
#include "client/suite/read/context.h"
#include "client/suite/yaml/document.h"

namespace assay::client {

absl::Status ReadProgram(const Node& node, SuiteContext& context, v1::GoogleTestProgram& program);
absl::Status ReadPytest(const Node& node, SuiteContext& context, v1::PytestProject& project);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_PROGRAMS_H_
