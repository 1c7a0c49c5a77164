// One kernel test with its defaults and the run's options applied.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_TEST_PLAN_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_TEST_PLAN_H_

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "server/kernel_tests/plan/problem_set.h"
#include "server/workload/selection.h"

namespace assay::kernel_tests {

struct PlannedDevice {
  // The device as it appears in a case's name.
  std::string name;
  // One device, or the two that a `consistent` test compares.
  std::vector<DeviceId> parts;
  bool required = false;
};

// How one case of a problem is run.
struct Setting {
  const PlannedDevice* device;
  v1::Mode mode;
  v1::Layout layout;
};

// Its problem sets point into it, so it must not be moved.
struct TestPlan {
  const v1::Suite& suite;
  const v1::Test& test;
  TestContext context;
  Seconds timeout;
  std::vector<PlannedDevice> devices = {};
  std::vector<v1::Mode> modes = {};
  std::vector<v1::Layout> layouts = {};
  std::vector<ProblemSet> problems = {};

  // Null for the built-in kernels.
  const v1::KernelCode* CodeFor(DeviceId device) const;
};

// It keeps a reference to `options`. Errors name a field of the test.
absl::StatusOr<std::unique_ptr<TestPlan>> PlanTest(const v1::Suite& suite, const v1::Test& test,
                                                   const v1::RunOptions& options,
                                                   const Selection& selection, const Limits& limits,
                                                   Files& files, PythonFacts python);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_TEST_PLAN_H_
