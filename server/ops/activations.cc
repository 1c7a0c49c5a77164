// Functions of one real number, and the gradients of silu and gelu.
#include <numbers>

#include "base/text.h"
#include "server/ops/error/elementwise.h"
#include "server/ops/error/gates.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

Inexact ExpOf(const ErrorModel& model, double x) {
  const double value = std::exp(x);
  return {value, value * model.Exp(x) + model.tiny};
}

Inexact LogOf(const ErrorModel& model, double x) {
  const double value = std::log(x);
  return {value, std::abs(value) * model.Function()};
}

Inexact TanhOf(const ErrorModel& model, double x) {
  const double value = std::tanh(x);
  return {value, std::abs(value) * model.Function()};
}

template <Inexact (*Function)(const ErrorModel&, double)>
void FunctionReference(const Evaluation& evaluation) {
  ExpectEach(evaluation,
             [](const ErrorModel& model, double x, double /*y*/) { return Function(model, x); });
}

template <typename Slope>
void ExpectChainRule(const Evaluation& evaluation, Slope slope) {
  ExpectEach(evaluation, [&](const ErrorModel& model, double x, double grad) {
    if (std::isinf(x) || std::isinf(grad)) return kUnspecified;
    const Inexact factor = slope(model, x);
    return std::isinf(factor.error) ? kUnspecified : model.Multiply({grad}, factor);
  });
}

absl::Status InferGelu(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckGeluForm(call));
  return InferSameType(call);
}

Variants ActivationSweep(DType dtype, const Attrs& /*given*/) {
  std::vector<Values> hard = ActivationRanges(dtype);
  Append(hard, {Specials(dtype), Extremes(dtype)});
  return ElementwiseSweep(dtype, {}, hard);
}

Variants LogSweep(DType dtype, const Attrs& /*given*/) {
  const Values near_one = {"near_one", {Fill::Uniform{0.97, 1.03}}};
  return ElementwiseSweep(
      dtype, {"", {Fill::Uniform{0.01, 8}}},
      {near_one, Spread("wide", dtype, 1e-9, 1e9), Specials(dtype), Extremes(dtype), Tiny(dtype)});
}

// The sweep of silu and gelu. It leaves out -inf, and for a gradient both infinities, because
// libraries disagree there.
Variants GateSweep(DType dtype, bool for_gradient) {
  std::vector<Values> hard = ActivationRanges(dtype);
  hard.push_back(Spread("extremes", dtype, 1, for_gradient ? 1e9 : FormatOf(dtype).greatest / 4));
  hard.push_back(Sprinkled("specials", {}, {0.0, -0.0, kNan, -kNan, for_gradient ? 1 : kInf},
                           Fill::Sprinkle::kAnywhere, 0.4));
  return ElementwiseSweep(dtype, {}, hard);
}

Variants GeluSweep(DType dtype, bool for_gradient) {
  Variants variants;
  for (const char* form : {"none", "tanh"}) {
    for (Variant& variant : GateSweep(dtype, for_gradient)) {
      variant.attrs["approximate"] = form;
      variants.push_back(std::move(variant));
    }
  }
  return variants;
}

Operator Activation(std::string name, std::string summary, void (*reference)(const Evaluation&),
                    std::string bound) {
  Operator op = {.name = std::move(name),
                 .summary = std::move(summary),
                 .inputs = {{"x"}},
                 .outputs = {"out"},
                 .dtypes = FloatDTypes(),
                 .bound = std::move(bound),
                 .infer = InferSameType,
                 .reference = reference,
                 .sweep = ActivationSweep,
                 .large = LargeInput,
                 .flops = FlopsPerElement(1)};
  SetRowSpace(op, {RowFamily::kNone});
  return op;
}

}  // namespace

Operator ReluOp() {
  const auto reference = [](const Evaluation& evaluation) {
    ExpectEachExactly<double>(evaluation, [](double x, double /*y*/) { return x < 0 ? 0 : x; });
  };
  return Activation("relu", "`max(x, 0)`; NaN stays NaN.", reference, "Exact.");
}

Operator SigmoidOp() {
  return Activation("sigmoid", "`1 / (1 + exp(-x))`.", FunctionReference<SigmoidOf>,
                    "`out·((1 - out)·e + 6u) + min(2.5u, 2·out)`, where `e` is the relative bound "
                    "of `exp`. The last term admits `(1 + tanh(x/2))/2`, which cancels for "
                    "negative `x`; a clamped `x` still fails.");
}

Operator TanhOp() {
  return Activation("tanh", "The hyperbolic tangent.", FunctionReference<TanhOf>,
                    "`10u·|out|`. A form built on `exp(2x) - 1` cancels near 0, and fails.");
}

Operator ExpOp() {
  return Activation("exp", "The exponential.", FunctionReference<ExpOf>,
                    "`(10 + 2.5|x|)u·out`. The second term admits `exp2(x·log2(e))`, whose rounded "
                    "argument costs about as much as one unit in the last place of `x`.");
}

Operator LogOp() {
  Operator op = Activation("log", "The natural logarithm.", FunctionReference<LogOf>,
                           "`10u·|out|`, near 1 too.");
  op.sweep = LogSweep;
  return op;
}

Operator SiluOp() {
  Operator op = Activation("silu", "`x * sigmoid(x)`.", FunctionReference<SiluOf>,
                           "`|x|` times the bound of `sigmoid`, plus `u·|out|`. Unspecified at "
                           "`-inf`.");
  op.gradient = "silu_grad";
  op.sweep = [](DType dtype, const Attrs&) { return GateSweep(dtype, false); };
  return op;
}

Operator SiluGradOp() {
  Operator op =
      GradientOf(SiluOp(), [](DType dtype, const Attrs&) { return GateSweep(dtype, true); });
  op.bound =
      "The error of `s = sigmoid(x)`, carried through `grad_out·s·(1 + x·(1 - s))`. As `1 - s` "
      "cancels, it grows with `x`. Unspecified for infinite inputs.";
  op.reference = [](const Evaluation& evaluation) { ExpectChainRule(evaluation, SiluSlope); };
  return op;
}

Operator GeluOp() {
  const auto reference = [](const Evaluation& evaluation) {
    const bool by_tanh = GeluByTanh(evaluation.call);
    ExpectEach(evaluation, [=](const ErrorModel& model, double x, double /*y*/) {
      return GeluOf(model, x, by_tanh);
    });
  };
  Operator op = Activation(
      "gelu", "`x` times the normal distribution function of `x`, or its `tanh` approximation.",
      reference,
      "`8u·|x| + u·|out|`: `1 + erf` and `1 + tanh` cancel for negative `x`, and leave an error in "
      "proportion to `|x|`. The two forms differ by far more. Unspecified at `-inf`, and where "
      "`2x` overflows.");
  op.attrs = {{"approximate", AttrSpec::kText, "none"}};
  op.gradient = "gelu_grad";
  op.infer = InferGelu;
  SetRowSpace(op, {RowFamily::kNone, 2, [](Variant& variant, int64_t choice) {
                     variant.attrs["approximate"] = choice == 0 ? "none" : "tanh";
                   }});
  op.sweep = [](DType dtype, const Attrs&) { return GeluSweep(dtype, false); };
  return op;
}

Operator GeluGradOp() {
  Operator op =
      GradientOf(GeluOp(), [](DType dtype, const Attrs&) { return GeluSweep(dtype, true); });
  op.bound =
      "`|grad_out|` times `8u` for the gate, plus the error of `x` times the gate's slope. In the "
      "`tanh` form `1 - tanh²` cancels, so that part grows with `|x|³`. Unspecified for infinite "
      "inputs, and where that cube overflows.";
  op.reference = [](const Evaluation& evaluation) {
    const bool by_tanh = GeluByTanh(evaluation.call);
    ExpectChainRule(evaluation, [=](const ErrorModel& model, double x) {
      return GeluSlope(model, x, by_tanh);
    });
  };
  return op;
}

}  // namespace assay::ops
