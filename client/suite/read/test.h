// One test of a suite.
#ifndef ASSAY_CLIENT_SUITE_READ_TEST_H_
#define ASSAY_CLIENT_SUITE_READ_TEST_H_

#include "assay/v1/suite.pb.h"
#include "client/suite/read/context.h"
#include "client/suite/yaml/document.h"

namespace assay::client {

// Refuses an unknown key in a test or in `defaults`.
absl::Status CheckTestKeys(const Node& node);

// A key of the test replaces the same key of `defaults` whole.
absl::StatusOr<Node> WithDefaults(const Node& test, const Node& defaults);

absl::Status ReadTest(const Node& node, SuiteContext& context, v1::Test& test);

// Lets the `to` of a cast be any spelling of a dtype: the daemon and kernels know only its name.
void RespellCastTarget(v1::KernelTest& test);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_TEST_H_
