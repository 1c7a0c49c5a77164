// Replaces the reference's values with given ones, and keeps the reference's bounds.
#ifndef ASSAY_SERVER_KERNEL_TESTS_EXPECTED_SUBSTITUTE_H_
#define ASSAY_SERVER_KERNEL_TESTS_EXPECTED_SUBSTITUTE_H_

#include <optional>
#include <span>
#include <vector>

#include "server/ops/expectation.h"

namespace assay::kernel_tests {

// For each output, the values that replace the reference's, in its dtype or widened.
using GivenValues = std::vector<std::optional<ops::Input>>;

class Substitute final : public ops::Expectation {
 public:
  enum Source : uint8_t {
    // The right answer, which also settles the elements that the operator leaves unspecified.
    kTruth,
    // Another correct kernel's answer, which may be off by the whole bound the other way.
    kPeer,
  };

  Substitute(std::span<const TensorType> outputs, const GivenValues& given, Source source,
             ops::Expectation& next)
      : outputs_(outputs), given_(given), source_(source), next_(next) {}

  void Exact(int output, ops::Run run, const void* elements) override;
  void Near(int output, ops::Run run, ops::Bounded expected) override;
  void Independent(int output, int64_t groups) override { next_.Independent(output, groups); }

 private:
  std::span<const TensorType> outputs_;
  const GivenValues& given_;
  Source source_;
  ops::Expectation& next_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_EXPECTED_SUBSTITUTE_H_
