// The keys that name code: `kernel`, `reference`, `make_inputs` and `verify`.
#ifndef ASSAY_CLIENT_SUITE_READ_CODE_H_
#define ASSAY_CLIENT_SUITE_READ_CODE_H_

#include "assay/v1/suite.pb.h"
#include "client/suite/read/context.h"
#include "client/suite/yaml/document.h"

namespace assay::client {

absl::Status ReadKernels(const Node& node, SuiteContext& context, v1::KernelTest& test);
absl::Status ReadReference(const Node& node, SuiteContext& context, v1::KernelTest& test);
absl::Status ReadMakeInputs(const Node& node, SuiteContext& context, v1::KernelTest& test);
absl::Status ReadVerify(const Node& node, SuiteContext& context, v1::KernelTest& test);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_CODE_H_
