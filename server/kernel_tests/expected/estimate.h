// Expected values and bounds for an operator that assay does not know, from its reference alone.
#ifndef ASSAY_SERVER_KERNEL_TESTS_EXPECTED_ESTIMATE_H_
#define ASSAY_SERVER_KERNEL_TESTS_EXPECTED_ESTIMATE_H_

#include <functional>
#include <span>
#include <vector>

#include "server/kernel_tests/expected/substitute.h"
#include "server/kernel_tests/plan/problem.h"

namespace assay::kernel_tests {

// A reference. It takes widened inputs, and returns widened outputs that own their memory.
using Function =
    std::function<absl::StatusOr<std::vector<ops::Input>>(std::span<const ops::Input>)>;

struct References {
  Function nearest;
  // The same under directed rounding. They may be null, and may give no outputs.
  Function upward = nullptr;
  Function downward = nullptr;
};

std::vector<ops::Input> WidenAll(std::span<const ops::Input> inputs);

// Gives `expect` the outputs of `problem`: the `given` values, or else the reference's. There may
// be no reference if every output that is judged has given values.
absl::Status EstimateOutputs(const Problem& problem, std::span<const ops::Input> inputs,
                             const References& references, const GivenValues& given, uint64_t seed,
                             ops::Expectation& expect);

// Gives `expect` the outputs of a gradient problem, by central differences of its `forward` call.
absl::Status EstimateGradients(const Problem& problem, std::span<const ops::Input> inputs,
                               const Function& forward, uint64_t seed, ops::Expectation& expect);

// Draws more inputs from the same generators, widened, if `inputs` have too few values to show how
// large an output usually is. A single value from the tail of `gelu` would otherwise set the scale
// of its own bound.
absl::StatusOr<std::vector<std::vector<ops::Input>>> OtherDraws(const Problem& problem,
                                                                std::span<const ops::Input> inputs,
                                                                uint64_t seed);

// Turns an element's sensitivity into its bound. docs/checks.md gives the reasons.
class EstimatedBounds {
 public:
  // `typical` is the mean magnitude of the output.
  EstimatedBounds(const Problem& problem, std::span<const ops::Input> inputs, int output,
                  double typical);

  double Bound(double magnitude, double sensitivity) const {
    return per_sensitivity_ * (magnitude + sensitivity) + per_magnitude_ * magnitude + floor_;
  }

  // The unit roundoff of the kernel's arithmetic, unless it declares another.
  double roundoff() const { return roundoff_; }

 private:
  double roundoff_;
  double per_sensitivity_;
  double per_magnitude_;
  double floor_;
};

// Of the finite ones; 0 if there is none.
double MeanMagnitude(std::span<const double> values);

std::vector<double> AllReals(const ops::Input& input);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_EXPECTED_ESTIMATE_H_
