// The right answer to one problem, from whichever source the test has for it.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_ORACLE_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_ORACLE_H_

#include <memory>
#include <set>
#include <span>

#include "server/kernel_tests/expected/estimate.h"
#include "server/kernel_tests/expected/recording.h"
#include "server/kernel_tests/judge/launch.h"
#include "server/kernel_tests/plan/test_plan.h"

namespace assay::kernel_tests {

class Oracle {
 public:
  struct Question {
    const TestPlan& plan;
    const Problem& problem;
    std::span<const ops::Input> inputs;
    uint64_t seed;
    // The answer will be asked for more than once.
    bool reused;
  };

  // It may run a user's reference, so the calling thread must hold no runner. It keeps references
  // to all of the question's parts.
  static absl::StatusOr<std::unique_ptr<Oracle>> Make(const JudgeContext& judge,
                                                      const Question& question);

  // Set if the user's reference failed or does not cover the input. There is no answer then.
  const std::optional<Evidence>& fault() const { return fault_; }
  // What the user's reference did that deserves a warning.
  const std::set<std::string>& warnings() const { return warnings_; }

  // False for a random operator or one that `verify` judges, unless the test gives expected values.
  bool has_values() const { return recording_ || (!fault_ && IsComputed()); }

  // Whether `Emit` gives the likely bounds of the `accuracy` check, and not the worst case.
  bool is_likely() const { return is_likely_; }
  // Where several answers are right, it gives the one nearest to a kernel's `outputs`.
  void Emit(ops::Expectation& expect, std::span<const ops::Input> outputs = {}) const;
  void EmitWorstCase(ops::Expectation& expect) const;
  // For an oracle that has values.
  const Recording& Record();

 private:
  explicit Oracle(const Question& question) : question_(question) {}

  // By the operator's own reference, which can run at any time.
  bool IsComputed() const {
    return question_.problem.op != nullptr && !question_.problem.is_random() && !IsLeftToVerify();
  }
  bool HasManyAnswers() const { return IsComputed() && question_.problem.op->nearest_answer; }
  bool IsLeftToVerify() const;
  bool JustifiesLikelyBounds() const;
  void Compute(ops::Expectation& expect, bool likely,
               std::span<const ops::Input> outputs = {}) const;
  absl::Status Prepare(const JudgeContext& judge);
  Function ReferenceKernel(const JudgeContext& judge, const Problem& problem,
                           wire::Request::Rounding rounding = wire::Request::ROUNDING_NEAREST);

  Question question_;
  GivenValues given_;
  bool is_likely_ = false;
  std::unique_ptr<Recording> recording_;
  std::optional<Evidence> fault_;
  std::set<std::string> warnings_;
  // How long the user's reference took last.
  Seconds reference_time_{};
};

// The name of the function that a library exports for a problem.
std::string EntryName(const v1::KernelCode* code, const Problem& problem);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_ORACLE_H_
