// Each analytic gradient against central differences of its forward reference.
#include <numeric>

#include "tests/ops/evaluate.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

// The derivative of sum(grad_out * forward(inputs)) by one element of one input.
double CentralDifference(Example forward, const Reals& grad_out, size_t input, size_t element) {
  constexpr double kStep = 1e-6;
  const Literal original = {forward.inputs[input].type(), ValuesOf(forward.inputs[input])};
  const auto loss = [&](double step) {
    Literal moved = original;
    moved.values[element] += step;
    forward.inputs[input] = HeldInput(moved);
    const Reals out = Evaluate(forward)[0].values;
    return std::inner_product(out.begin(), out.end(), grad_out.begin(), 0.0);
  };
  return (loss(kStep) - loss(-kStep)) / (2 * kStep);
}

// Returns the number of elements that it checked.
int CheckGradient(const Operator& forward_op, const Example& backward) {
  Example forward = backward;
  forward.op = &forward_op;
  forward.inputs.pop_back();
  forward.call.inputs.pop_back();
  EXPECT_OK(Resolve(forward_op, forward.call));
  // The mean of no rows has no slope to compare with.
  if (Evaluate(forward)[0].values.size() == 1 && std::isnan(Evaluate(forward)[0].values[0]))
    return 0;
  const Reals grad_out = ValuesOf(backward.inputs.back());
  const std::vector<Expected> gradients = Evaluate(backward);
  int checked = 0;
  // The inputs that have a gradient come first.
  for (size_t input = 0; input < gradients.size(); ++input) {
    const Reals& analytic = gradients[input].values;
    for (size_t i = 0; i < analytic.size(); i += 1 + analytic.size() / 32, ++checked) {
      EXPECT_NEAR(analytic[i], CentralDifference(forward, grad_out, input, i),
                  1e-5 * (1 + std::abs(analytic[i])))
          << "input " << input << ", element " << i;
    }
  }
  return checked;
}

bool IsSmallAndSmooth(const Variant& variant) {
  return std::ranges::all_of(variant.inputs, [](const Variant::Tensor& input) {
    const bool plain = std::holds_alternative<Fill::Default>(input.fill.kind) &&
                       input.fill.sprinkle.values.empty();
    // Indices and tables have a dtype of their own, and no gradient.
    return input.type.elements() <= 600 && (plain || input.type.dtype != DType::kFloat64);
  });
}

TEST(Gradients, MatchCentralDifferences) {
  for (const Operator& forward : AllOperators()) {
    if (forward.gradient.empty() || forward.law) continue;
    const Operator& backward = *FindOperator(forward.gradient);
    const std::vector<Variant> variants = CheapSweep(backward, DType::kFloat64);
    int checked = 0;
    for (const Variant& variant : variants) {
      if (!IsSmallAndSmooth(variant)) continue;
      SCOPED_TRACE(backward.name + " " + variant.name);
      ASSERT_OK_AND_ASSIGN(const Example example, FromVariant(backward, DType::kFloat64, variant));
      checked += CheckGradient(forward, example);
    }
    EXPECT_GT(checked, 200) << backward.name;
  }
}

}  // namespace
}  // namespace assay::ops
