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
#include "server/ops/luck.h"

namespace assay::kernel_tests {

class Comparator final : public ops::Expectation {
 public:
  // Call it once for each output, in order. `got` must hold its elements in memory.
  void AddOutput(ops::Input got, const v1::Tolerance& tolerance);

  void Exact(int output, ops::Run run, const void* elements) override;
  void Near(int output, ops::Run run, ops::Bounded expected) override;
  void Independent(int output, int64_t groups) override { outputs_[output].groups = groups; }

  // False if the reference left elements out or gave some twice, which is a bug in assay.
  bool Complete() const;
  bool Ignored(int output) const { return outputs_[output].ignored; }
  int64_t Unjudged(int output) const { return outputs_[output].unjudged; }
  // Whether the tolerance is so wide that an output of all zeros would have passed in error.
  bool ZerosWouldPass(int output) const;
  // The mean bound and the mean error as shares of the mean expected magnitude, from a sample that
  // has all the elements near any that failed.
  double RelativeBound(int output) const { return outputs_[output].sample.Share(&Sample::bounds); }
  double RelativeError(int output) const { return outputs_[output].sample.Share(&Sample::errors); }
  v1::Check Report(int output, std::string_view name) const;
  // Fails if the errors are too large together, even though each is within its likely bound.
  v1::Check ReportOverall(int output, std::string_view name, const ops::Luck& luck) const;

 private:
  // Sums over finite elements.
  struct Sample {
    double magnitudes = 0;
    double bounds = 0;
    double errors = 0;

    void Add(double got, double value, double bound);
    double Share(double Sample::* part) const {
      return magnitudes > 0 ? this->*part / magnitudes : 0;
    }
  };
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
    int64_t unjudged = 0;
    Sample sample;
    int64_t groups = 1;
    double squared_shares = 0;
    MismatchLog log;
  };

  static void ExactPiece(Output& output, ops::Run run, const std::byte* expected);
  static void FixedPiece(Output& output, ops::Run run, ops::Bounded expected);
  static void NearPiece(Output& output, ops::Run run, ops::Bounded expected);
  static void TryZeros(Output& output, int64_t count, const double* values, const double* bounds);

  std::deque<Output> outputs_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_COMPARATOR_H_
