// The problems that one test expands to for one dtype.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_PROBLEM_SET_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_PROBLEM_SET_H_

#include <memory>
#include <vector>

#include "assay/v1/job.pb.h"
#include "server/kernel_tests/plan/problem.h"

namespace assay::kernel_tests {

// Whether the operator's sweep supplies the test's inputs.
bool IsSwept(const TestContext& context);

class ProblemSet {
 public:
  // Keeps references to `context` and `options`. A set of more than `max_size` problems is refused
  // before it is made.
  static absl::StatusOr<ProblemSet> Make(const TestContext& context, DType dtype,
                                         const v1::RunOptions& options, int64_t max_size);

  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }

  // Gives the same result each time.
  absl::StatusOr<std::shared_ptr<const Problem>> Get(int64_t index) const;

 private:
  ProblemSet(const TestContext& context, DType dtype, const v1::RunOptions& options)
      : context_(&context), options_(&options), dtype_(dtype) {}

  absl::Status ExpandSweep();
  absl::Status AddSweep(const AttrChoice& choice);
  absl::Status ExpandDims(int64_t max_size);
  absl::StatusOr<Problem> ForwardProblem(int64_t index) const;
  bool HasGradients() const;

  const TestContext* context_;
  const v1::RunOptions* options_;
  DType dtype_;
  int64_t size_ = 0;
  // The sizes of each of the test's dims.
  std::vector<std::vector<int64_t>> dim_sizes_;
  // Empty if `dims` give too many to keep. Each is then made when it is asked for.
  std::vector<std::shared_ptr<const Problem>> kept_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_PROBLEM_SET_H_
