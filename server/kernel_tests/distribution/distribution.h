// The `distribution` check: could a correct random kernel have given these values?
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_DISTRIBUTION_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_DISTRIBUTION_H_

#include <cstdint>
#include <span>

#include "assay/v1/result.pb.h"
#include "server/ops/operator.h"

namespace assay::kernel_tests {

// The chance that a correct kernel fails one of these checks.
inline constexpr double kFalseAlarmRate = 1e-9;

// The outputs of several calls with different RNG states. Calls 0 and 1 differ in the offset alone.
// If there are more, the last differs from call 0 in the seed alone, and the rest in the offset.
// Under a fixed seed there is one call.
struct Draws {
  ops::Law law;
  // The type of one call's output.
  TensorType type;
  // The operator's inputs.
  std::span<const ops::Input> inputs;
  // Each call's output, packed and row-major. A kernel may still be changing this memory, so a
  // value that is read twice may differ.
  std::span<const std::byte* const> calls;
};

// How many calls it takes to judge an output of this type: at least 3, and more for a small one.
int CallsToJudge(const TensorType& type);

// The caller sets the name of the check that these two functions return. Both checks carry their
// statistics, and this one also carries a histogram.
v1::Check CheckDistribution(const Draws& draws);
// Whether two devices draw from the same distribution.
v1::Check CheckSameDistribution(const Draws& first, const Draws& second);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_DISTRIBUTION_H_
