// The `values` check: compares outputs with expected values as those are produced.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_COMPARATOR_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_COMPARATOR_H_

#include <atomic>
#include <deque>
#include <mutex>
#include <string_view>

#include "server/kernel_tests/checks/closeness.h"
#include "server/kernel_tests/checks/mismatch_log.h"
#include "server/ops/expectation.h"

namespace assay::kernel_tests {

class Comparator final : public ops::Expectation {
 public:
  // Call it once for each output, in order. `got` must hold its elements in memory.
  void AddOutput(ops::Input got, const v1::Tolerance& tolerance);

  void Exact(int output, ops::Run run, const void* elements) override;
  void Near(int output, ops::Run run, const double* values, const double* bounds) override;

  // False if the reference left elements out or gave some twice, which is a bug in assay.
  bool Complete() const;
  bool Ignored(int output) const { return outputs_[output].ignored; }
  // Whether the tolerance is so wide that an output of all zeros would have passed in error.
  bool ZerosWouldPass(int output) const;
  v1::Check Report(int output, std::string_view name) const;

 private:
  struct Output {
    Output(ops::Input tensor, const v1::Tolerance& tolerance);

    ops::Input got;
    std::optional<FixedTolerance> fixed;
    bool ignored;
    std::atomic<int64_t> compared = 0;
    std::atomic<bool> expects_nonzero = false;
    std::atomic<bool> rejects_zeros = false;
    std::mutex mutex;
    double worst_ratio = 0;
    MismatchLog log;
  };

  static void ExactPiece(Output& output, ops::Run run, const std::byte* expected);
  static void FixedPiece(Output& output, ops::Run run, const double* values, const double* bounds);
  static void NearPiece(Output& output, ops::Run run, const double* values, const double* bounds);
  static void TryZeros(Output& output, int64_t count, const double* values, const double* bounds);

  std::deque<Output> outputs_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_COMPARATOR_H_
