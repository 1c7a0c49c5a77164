// Every kernel case of a job, in order, in a few bytes each.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_JOB_PLAN_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_JOB_PLAN_H_

#include <deque>
#include <memory>
#include <vector>

#include "server/kernel_tests/plan/test_plan.h"

namespace assay::kernel_tests {

// The cases that share one problem and its data.
struct KernelBatch {
  int test_index;
  const TestPlan& test;
  std::shared_ptr<const Problem> problem;
  // Counts from 1.
  int repetition;
  int64_t first_case;
  std::vector<Setting> cases;

  // The seed from which all of the batch's data are generated.
  uint64_t DataSeed(uint64_t run_seed) const;
  // The last part of a case's name; may be empty.
  std::string Variant(const Setting& setting) const;
  std::string CaseName(const Setting& setting) const;
};

class JobPlan {
 public:
  // `spec` must have passed `CheckSpec`. The plan keeps references to `spec` and `files`. The
  // errors are those of `PlanKernelTests`.
  static absl::StatusOr<JobPlan> Make(const Limits& limits, const v1::JobSpec& spec, Files& files,
                                      const std::map<const v1::Test*, PythonFacts>& python = {});

  const TestPlan& test(int index) const { return *tests_[index]; }

  int test_count() const { return static_cast<int>(tests_.size()); }
  int64_t case_count() const { return std::ssize(cases_); }
  int64_t batch_count() const { return std::ssize(batches_); }

  KernelBatch batch(int64_t index) const;
  int64_t BatchOfCase(int64_t case_index) const;

 private:
  class Builder;

  // Indices into a test's lists.
  struct PackedCase {
    uint16_t device;
    uint8_t mode;
    uint8_t layout;
  };
  struct PackedBatch {
    int32_t test;
    int32_t problem;
    int32_t repetition;
    int32_t first_packed;
    int32_t first_case;
    uint16_t case_count;
    uint8_t dtype;
  };

  JobPlan() = default;

  static Setting Unpack(const TestPlan& test, PackedCase packed);

  std::vector<std::unique_ptr<TestPlan>> tests_;
  std::deque<PackedBatch> batches_;
  std::deque<PackedCase> cases_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_JOB_PLAN_H_
