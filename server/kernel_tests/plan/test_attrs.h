// The attributes that a test gives: fixed, left to the sweep, or tried in turn.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_TEST_ATTRS_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_TEST_ATTRS_H_

#include <set>
#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "server/ops/operator.h"

namespace assay::kernel_tests {

struct AttrChoice {
  // For the name of a case, such as "axis=0,k=2". Empty unless the test has an `each`.
  std::string name = {};
  ops::Attrs attrs = {};
};

struct TestAttrs {
  // One for each combination of the values of `each`, and so one at least.
  std::vector<AttrChoice> choices;
  // Those whose value is "sweep".
  std::set<std::string, std::less<>> swept = {};
};

// `op` is null for a test's own operator. Errors name a field of the test.
absl::StatusOr<TestAttrs> ReadTestAttrs(const v1::KernelTest& test, const ops::Operator* op);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_TEST_ATTRS_H_
