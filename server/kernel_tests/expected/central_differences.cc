// The gradient of sum(grad_out * out), one input element at a time.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "server/kernel_tests/expected/estimate.h"

namespace assay::kernel_tests {
namespace {

struct Derivative {
  double value = 0;
  // The sum of its terms' magnitudes.
  double sensitivity = 0;
  // The error of the finite differences themselves.
  double error = 0;
};

class Differencer {
 public:
  Differencer(const Function& forward, std::vector<ops::Input> inputs, std::vector<double> weights)
      : forward_(forward), inputs_(std::move(inputs)), weights_(std::move(weights)) {}

  absl::StatusOr<std::vector<Derivative>> Differentiate(size_t input) {
    const ops::Input original = inputs_[input];
    std::vector<double> x = AllReals(original);
    inputs_[input] = ops::Input::Viewing(original.type(), reinterpret_cast<std::byte*>(x.data()));
    ASSAY_ASSIGN_OR_RETURN(const std::vector<double> middle, Evaluate());
    const double typical = MeanMagnitude(x);
    std::vector<Derivative> derivatives;
    for (double& value : x) {
      const double at = value;
      const double step = 0x1p-20 * (typical == 0 ? 1 : std::max(std::abs(at), typical / 64));
      value = at + step;
      ASSAY_ASSIGN_OR_RETURN(const std::vector<double> above, Evaluate());
      value = at - step;
      ASSAY_ASSIGN_OR_RETURN(const std::vector<double> below, Evaluate());
      value = at;
      derivatives.push_back(Combine(below, middle, above, step));
    }
    inputs_[input] = original;
    return derivatives;
  }

 private:
  // The floating outputs, one after another.
  absl::StatusOr<std::vector<double>> Evaluate() const {
    ASSAY_ASSIGN_OR_RETURN(const std::vector<ops::Input> outputs, forward_(inputs_));
    std::vector<double> joined;
    for (const ops::Input& output : outputs) {
      if (!IsFloat(output.type().dtype)) continue;
      std::ranges::copy(AllReals(output), std::back_inserter(joined));
    }
    return joined;
  }

  Derivative Combine(std::span<const double> below, std::span<const double> middle,
                     std::span<const double> above, double step) const {
    Derivative result;
    for (size_t j = 0; j < weights_.size(); ++j) {
      if (above[j] == middle[j] && below[j] == middle[j]) continue;
      const double term = weights_[j] * (above[j] - below[j]) / (2 * step);
      result.value += term;
      result.sensitivity += std::abs(term);
      // The gap between the two one-sided slopes exceeds the truncation error, and also covers a
      // kink between the points.
      const double bend = std::abs((above[j] - middle[j]) - (middle[j] - below[j]));
      result.error += std::abs(weights_[j]) * (bend + 4 * DBL_EPSILON * std::abs(middle[j])) / step;
    }
    return result;
  }

  const Function& forward_;
  std::vector<ops::Input> inputs_;
  std::vector<double> weights_;
};

}  // namespace

absl::Status EstimateGradients(const Problem& problem, std::span<const ops::Input> inputs,
                               const Function& forward, uint64_t seed, ops::Expectation& expect) {
  const size_t forward_inputs = problem.forward->inputs.size();
  std::vector<double> weights;
  for (const ops::Input& grad_out : inputs.subspan(forward_inputs)) {
    std::ranges::copy(AllReals(grad_out), std::back_inserter(weights));
  }
  Differencer differencer(forward, WidenAll(inputs.first(forward_inputs)), weights);
  ASSAY_ASSIGN_OR_RETURN(const auto draws, OtherDraws(problem, inputs.first(forward_inputs), seed));
  int output = 0;
  for (size_t input = 0; input < forward_inputs; ++input) {
    if (!IsFloat(inputs[input].type().dtype)) continue;
    ASSAY_ASSIGN_OR_RETURN(const auto derivatives, differencer.Differentiate(input));
    std::vector<double> values;
    std::ranges::transform(derivatives, std::back_inserter(values), &Derivative::value);
    std::vector<double> usual = values;
    for (const std::vector<ops::Input>& draw : draws) {
      ASSAY_ASSIGN_OR_RETURN(const auto others,
                             Differencer(forward, draw, weights).Differentiate(input));
      std::ranges::transform(others, std::back_inserter(usual), &Derivative::value);
    }
    const EstimatedBounds model(problem, inputs, output, MeanMagnitude(usual));
    std::vector<double> bounds;
    for (const Derivative& derivative : derivatives) {
      const double bound =
          model.Bound(std::abs(derivative.value), derivative.sensitivity) + derivative.error;
      // Next to a value that is not finite, differences say nothing.
      bounds.push_back(std::isfinite(bound) ? bound : INFINITY);
    }
    expect.Near(output++, {0, std::ssize(values)}, {values.data(), bounds.data()});
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
