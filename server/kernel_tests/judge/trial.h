// One problem with its data. Its cases share the inputs and the answer, each made on first use.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_TRIAL_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_TRIAL_H_

#include <memory>
#include <vector>

#include "server/kernel_tests/judge/oracle.h"

namespace assay::kernel_tests {

class Trial {
 public:
  // Keeps references to the first three. `reused` says that several cases will be judged.
  Trial(const JudgeContext& judge, const TestPlan& plan, const Problem& problem, uint64_t seed,
        bool reused)
      : judge_(judge), plan_(plan), planned_(problem), seed_(seed), reused_(reused) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const JudgeContext& judge() const { return judge_; }
  const TestPlan& plan() const { return plan_; }
  // An open one is completed by `MakeInputs`.
  const Problem& problem() const { return completed_ ? *completed_ : planned_; }
  bool was_completed() const { return completed_.has_value(); }
  uint64_t seed() const { return seed_; }
  // The seed from which a generated input is made.
  uint64_t InputSeed(size_t input) const;

  // Call it before the methods below. It does nothing after its first success.
  absl::Status MakeInputs();
  // Set if the problem could not be completed. The methods below are then of no use.
  const std::optional<Evidence>& fault() const { return fault_; }
  std::span<const ops::Input> inputs() const { return inputs_; }
  // Why the operator refuses the call, from its types or its values.
  const absl::Status& refusal() const { return refusal_; }

  // The calling thread must hold no runner.
  absl::StatusOr<Oracle*> oracle();

  Invocation MakeInvocation(const v1::KernelCode* code, DeviceId device, const Setting& setting);

 private:
  std::vector<RngRun> Launches() const;
  ops::Input DecoyOf(size_t input) const;
  absl::Status CheckValues(std::span<const ops::Input> inputs) const;

  const JudgeContext& judge_;
  const TestPlan& plan_;
  const Problem& planned_;
  uint64_t seed_;
  bool reused_;
  bool has_inputs_ = false;
  std::optional<Problem> completed_;
  std::optional<Evidence> fault_;
  absl::Status refusal_;
  std::vector<ops::Input> inputs_;
  std::vector<ops::Input> decoys_;
  std::unique_ptr<Oracle> oracle_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_TRIAL_H_
